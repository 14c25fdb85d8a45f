"""The papers' tables: their printed figures, and the runs that set ours beside them."""
