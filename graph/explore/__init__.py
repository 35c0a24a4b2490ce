"""The graph as people look at it: neighbourhoods, charts, drift, coverage and GraphML."""
