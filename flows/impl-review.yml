name: impl-review
extends: review
description: Another name for `review`.
