"""The AutoDJ: which track may air next, and which should. Nothing here reads or stores."""
