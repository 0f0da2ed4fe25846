"""The sizes that the networks, their training and the runtime must agree on."""

CELL = 4  # image pixels for each cell of the minutiae network's maps
SIZE_STEP = 16  # its input's sides are multiples of this
PATCH = 40  # samples along a side of the descriptor network's input
PATCH_PERIODS = 9  # ridge periods along that side
DESCRIPTOR_BITS = 192
MOST_MINUTIAE = 48  # in one template
