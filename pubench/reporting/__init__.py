"""Results as people read them: tables, figures and the HTML report."""
