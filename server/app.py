"""The web application: the API and the pages, over one home."""

from importlib.metadata import version

from apiflask import APIFlask
from granian.utils.proxies import wrap_wsgi_with_proxy_headers

from server.discovery import declared
from server.home import Home
from server.pages import _templates
from server.web import allow, cookieless, embeddable, errors, guard, identity, openapi, rates, turns
from server.web.context import API_PREFIX
from server.web.converters import IdConverter, KeyConverter
from server.web.counting import RequestMetrics
from server.web.json import Orjson


def create_app(home: Home, *, demo: bool = False) -> APIFlask:
    """In `demo` mode pages say that the data is simulated, and offer one click into each role."""
    app = APIFlask(
        __name__,
        title="Skywave",
        version=version("skywave"),
        spec_path=f"{API_PREFIX}/openapi.json",
        docs_path=None,
        json_errors=False,
    )
    app.extensions["home"] = home
    app.config["DEMO"] = demo
    app.json = Orjson(app)
    app.url_map.converters.update(key=KeyConverter, int=IdConverter)
    app.url_map.merge_slashes = False
    for part in identity, guard, rates, errors, openapi, turns, _templates:
        part.install(app)
    allow.anyone(cookieless(app.view_functions["static"]))
    allow.anyone(embeddable(app.view_functions["openapi.spec"]))

    for routes in declared("server.api", "blueprint").values():
        routes.tag = routes.tag or routes.name.replace("_", " ").capitalize()
        prefix = API_PREFIX + (routes.url_prefix or "")
        app.register_blueprint(routes, name=f"api_{routes.name}", url_prefix=prefix)
    for section in declared("server.pages", "blueprint").values():
        app.register_blueprint(section)

    if proxies := home.settings.trusted_proxies.replace(",", " ").split():
        vars(app)["wsgi_app"] = wrap_wsgi_with_proxy_headers(app.wsgi_app, proxies)
    metrics = RequestMetrics(app.wsgi_app, home.settings.log_requests)
    vars(app)["wsgi_app"] = app.extensions["metrics"] = metrics
    return app
