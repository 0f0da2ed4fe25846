"""Files and arrays in; checked 500 dpi images out."""
