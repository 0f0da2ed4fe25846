"""The machine: its folders, cores, board and files."""
