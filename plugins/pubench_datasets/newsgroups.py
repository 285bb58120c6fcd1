"""Three of the 20 Newsgroups (Lang 1995), from Rennie's "bydate" archive."""

import tarfile
from pathlib import Path, PurePosixPath
from typing import ClassVar

from pubench import Dataset, Graph

PATH = "20newsgroups/raw/20news-bydate.tar.gz"
URL = "https://ndownloader.figshare.com/files/5975967"
# The PSSL paper names no groups. Only these give both its 2,756 posts and its 229 features.
GROUPS = ("alt.atheism", "comp.sys.ibm.pc.hardware", "misc.forsale")


class Newsgroups(Dataset):
    """Posts to 3 newsgroups, as TF-IDF over their common words, with no edges."""

    title: ClassVar = "20news3"
    files: ClassVar = {PATH: URL}
    counts: ClassVar = {"nodes": 2756, "edges": 0, "features": 229, "positives": 982}
    content_hash: ClassVar = "a789f6af9d27f65c4850a4d75fcaa4de"

    def load(self, root: Path) -> Graph:
        from sklearn.feature_extraction.text import TfidfVectorizer

        posts = {}
        with tarfile.open(root / PATH) as archive:
            for member in archive:
                path = PurePosixPath(member.name)
                if path.parent.name in GROUPS and (file := archive.extractfile(member)):
                    posts[path] = file.read().decode("latin-1")
        paths = sorted(posts)  # so that the order within the archive does not matter
        x = TfidfVectorizer(stop_words="english", min_df=0.05).fit_transform(map(posts.get, paths))
        return Graph(x, y=[GROUPS.index(path.parent.name) for path in paths])
