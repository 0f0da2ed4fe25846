"""The sizes that the networks, their training and the runtime must agree on."""

CELL = 4  # image pixels for each cell of the minutiae network's maps
SIZE_STEP = 16  # its input's sides are multiples of this
PATCH = 40  # samples along a side of the descriptor network's input
PATCH_PERIODS = 9  # ridge periods along that side
DESCRIPTOR_BITS = 192
PATCH_FEATURES = 48 * (PATCH // 8) ** 2  # that the descriptor network draws its bits from
EMBEDDING_SIZE = 512
FLOW_SAMPLES = 7  # along a side of the flow that the embedding sees round a minutia
TEXTURE_FEATURES = 2 * FLOW_SAMPLES**2 + 2  # those, and the ridge period as a point on a circle
MOST_MINUTIAE = 48  # in one template
