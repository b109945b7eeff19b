"""Memories: graphs stored in a network's weights, read by pointer or by content."""
