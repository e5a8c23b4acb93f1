"""What the end-to-end tests share. `conftest.py` offers most of it as fixtures."""

import pytest

# So that their failures show the values compared.
pytest.register_assert_rewrite("support.probe", "support.results", "support.tour")
