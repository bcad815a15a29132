"""Container images: pinned by digest, pulled, unpacked and cached."""
