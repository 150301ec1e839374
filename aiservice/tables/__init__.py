"""Files of rows, as people save them."""
