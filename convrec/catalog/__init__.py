"""Reading files, inferring what each column is, and the item-attribute graph."""
