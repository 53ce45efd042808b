"""How much input is accepted. docs/inputs.md states the same figures."""

MAX_FILE_BYTES = 4 * 2**30
MAX_COMPRESSION = 200  # unpacked bytes for each packed one, beyond the first MAX_SMALL_BYTES
MAX_SMALL_BYTES = 16 * 2**20
MAX_DEPTH = 100
MAX_ALIASED_VALUES = 1_000_000
MAX_PODS = 1_000_000
MAX_NODES = 1_000_000
MAX_ZONES = 8
MAX_RATIO = 1000
MAX_ALLOCATABLE = 2**56  # a hundred times this still fits int64
MAX_REQUEST = 2**62
MAX_INT32 = 2**31 - 1
MAX_UPLOAD_BYTES = 2**30  # a browser holds the whole file; a larger one is given by its path
