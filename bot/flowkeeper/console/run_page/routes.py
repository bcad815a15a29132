"""The routes."""

from fastapi import APIRouter

from flowkeeper.console.run_page.api import api

__all__ = ["api", "pages"]
pages = APIRouter()
