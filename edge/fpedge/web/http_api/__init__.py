"""The HTTP API: routes that read a request, call `admin`, and answer in JSON."""

from fpedge.web.http_api.app import Api
from fpedge.web.http_api.routes import PREFIX

__all__ = ["PREFIX", "Api"]
