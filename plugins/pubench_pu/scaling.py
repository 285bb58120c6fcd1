"""The scaling of the methods that take a bag of words as it is."""

from pubench import Graph, Scaling, is_bag_of_words, mixes_scales


def with_raw_words(scaling: Scaling, graph: Graph) -> Scaling:
    """Resolve `auto` for a method whose published settings assume unscaled bags of words."""
    is_words = is_bag_of_words(graph.features) and not mixes_scales(graph.columns)
    return "none" if scaling == "auto" and is_words else scaling
