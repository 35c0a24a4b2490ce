"""Finds stations by keyword and by meaning, and tags that are synonyms."""
