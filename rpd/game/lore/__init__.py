"""The world book: its Markdown format, its entries, and their activation in a turn."""
