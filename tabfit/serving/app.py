"""The routes, and their authentication."""

import secrets
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from tabfit.reporting.page import load_script, render_template
from tabfit.serving.admission import SMALL_BODY_BYTES, BodyBudget, WorkQueue
from tabfit.serving.handlers import handle_prediction, handle_typical_row, parse_request
from tabfit.serving.messages import (
    JSON_TYPE,
    RETRY_AFTER_SECONDS,
    ErrorResponse,
    Health,
    ModelDescription,
    PredictRequest,
    PredictResponse,
    RequestError,
)
from tabfit.serving.openapi import build_openapi_document
from tabfit.serving.reloading import ModelReloader
from tabfit.serving.request_log import RequestLog

# Each kind of request has its own queue, so that a cheap one never waits for an expensive one.
QUEUE_CAPACITIES = {"small": 256, "detailed row": 32, "batch": 32}
MAX_SMALL_ROWS = 100
# A small request reacquires the GIL hundreds of times, and waits this long each time for a batch.
GIL_SWITCH_SECONDS = 0.0005
ERROR_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    503: {"Retry-After": str(RETRY_AFTER_SECONDS)},
}


@dataclass(frozen=True)
class ServerOptions:
    model: str | None = None
    comparables: bool = False
    log: RequestLog | None = None
    trust_code: bool = False
    token: str | None = field(default=None, repr=False)
    allowed_hosts: tuple[str, ...] = ("*",)  # Values of the Host header.


def create_app(options: ServerOptions) -> FastAPI:
    reloader = ModelReloader(options.model, options.comparables, options.trust_code)
    # The page needs no token, since it holds nothing of the model until its script asks.
    form_page, budget = render_template("form.html", script=load_script("form.js")), BodyBudget()
    queues = {name: WorkQueue(capacity) for name, capacity in QUEUE_CAPACITIES.items()}

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        sys.setswitchinterval(GIL_SWITCH_SECONDS)
        with reloader.follow_production():
            yield

    # FastAPI's own documentation pages load their scripts from elsewhere.
    app = FastAPI(
        openapi_url=None, lifespan=lifespan, exception_handlers={RequestError: _respond_with_error}
    )
    app.state.reloader = reloader
    app.add_middleware(
        TrustedHostMiddleware, allowed_hosts=options.allowed_hosts, www_redirect=False
    )
    router = _create_authenticated_router(options.token) if options.token else APIRouter()

    @app.get("/", include_in_schema=False)
    async def get_form() -> HTMLResponse:
        return HTMLResponse(form_page, headers={"X-Frame-Options": "DENY"})

    @app.get("/health", name="health")
    async def get_health() -> Health:
        """Responds once a model is loaded. It needs no token."""
        return Health()

    @router.get("/model", name="model")
    async def get_model() -> ModelDescription:
        """The model that is being served: its version, inputs and metrics."""
        return reloader.served.description

    error_responses = _describe_errors(403, 408, 413, 415, 422, 503)

    @router.post("/predict", response_model=PredictResponse, responses=error_responses)
    async def predict(request: Request) -> Response:
        """A prediction, an interval and warnings for each row."""
        async with budget.read_body(request) as body:
            # A large body is parsed in its queue, since that takes time and multiplies its size.
            parsed = parse_request(body) if len(body) <= SMALL_BODY_BYTES else None

            def predict_rows() -> bytes:
                return handle_prediction(
                    parsed or parse_request(body), reloader.served, options.log
                )

            content = await queues[_choose_queue(parsed)].run_job(predict_rows, request)
        return Response(content, media_type=JSON_TYPE)

    @router.get("/typical", response_model=PredictResponse, responses=_describe_errors(503))
    async def predict_typical_row(request: Request) -> Response:
        """The explained prediction of the model's typical row. It is never logged."""
        job = partial(handle_typical_row, reloader.served)
        return Response(await queues["detailed row"].run_job(job, request), media_type=JSON_TYPE)

    @router.get("/openapi.json", include_in_schema=False)
    async def get_openapi_document() -> JSONResponse:
        return JSONResponse(build_openapi_document(app, reloader.served))

    app.include_router(router)
    return app


def _choose_queue(request: PredictRequest | None) -> str:
    if request is None or len(request.rows) > (1 if request.is_detailed else MAX_SMALL_ROWS):
        return "batch"
    return "detailed row" if request.is_detailed else "small"


def _create_authenticated_router(token: str) -> APIRouter:
    bearer = Depends(HTTPBearer(auto_error=False))

    async def check_token(header: Annotated[HTTPAuthorizationCredentials | None, bearer]) -> None:
        if not header or not secrets.compare_digest(header.credentials.encode(), token.encode()):
            message = "Send this server's token: `Authorization: Bearer TOKEN`."
            raise RequestError.from_message(401, message)

    return APIRouter(dependencies=[Depends(check_token)], responses=_describe_errors(401))


async def _respond_with_error(_: Request, error: RequestError) -> Response:
    content = ErrorResponse(detail=error.problems).model_dump_json()
    return Response(content, error.status, ERROR_HEADERS.get(error.status), JSON_TYPE)


def _describe_errors(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": ErrorResponse} for status in statuses}
