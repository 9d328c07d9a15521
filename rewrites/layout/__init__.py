"""Rules that move, merge and drop changes of layout."""
