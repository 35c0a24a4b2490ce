"""The graph as people look at it: neighbourhoods,  drift, coverage and GraphML."""
