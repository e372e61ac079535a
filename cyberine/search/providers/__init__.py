"""One file for each search service. `cyberine.search.lineup` lists them."""
