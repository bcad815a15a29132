from tests.support.site import site, site_on_each  # noqa: F401
