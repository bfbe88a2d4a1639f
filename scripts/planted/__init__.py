"""Plants delays in real software, and scores what lrec says of them."""
