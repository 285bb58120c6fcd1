from pubench.cli import main

main()
