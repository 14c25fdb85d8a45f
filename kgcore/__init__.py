"""The engine of Rerank Lab."""
