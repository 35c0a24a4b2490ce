"""The routes under /api/v1. Each module here holds the blueprints of one feature."""
