"""Finished results, exactly as they are stored. Each document alone rebuilds its report."""
