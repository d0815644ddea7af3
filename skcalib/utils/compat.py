"""All use of scikit-learn's private API, and whatever differs between its releases."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from sklearn import config_context, get_config
from sklearn.base import BaseEstimator
from sklearn.callback import CallbackSupportMixin
from sklearn.callback._callback_support import callback_management_context
from sklearn.model_selection._search import BaseSearchCV
from sklearn.utils import _safe_indexing
from sklearn.utils._param_validation import HasMethods, Interval, StrOptions
from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object
from sklearn.utils.metaestimators import _safe_split
from sklearn.utils.validation import _check_sample_weight as check_sample_weight

from skcalib.utils.parts import KINDS, Codec, State

__all__ = [
    "BaseSearchCV",
    "HasMethods",
    "Interval",
    "StrOptions",
    "callback_management_context",
    "check_sample_weight",
]


def take_rows(data: Any, rows: Any) -> Any:
    """Some rows of any container. scikit-learn fails on the arrays behind pandas' text columns."""
    is_pandas_array = type(data).__module__.startswith("pandas") and not hasattr(data, "iloc")
    return data[rows] if is_pandas_array else _safe_indexing(data, rows)


def take_columns(data: Any, key: Any) -> Any:
    """The columns that names, positions, a slice or a mask stand for."""
    return _safe_indexing(data, key, axis=1)


def split_rows(model: Any, X: Any, y: Any, rows: Any, train: Any = None) -> tuple[Any, Any]:
    """Some rows of X and y. Of a kernel matrix, also the columns of the `train` rows."""
    return _safe_split(model, X, None, rows, train)[0], None if y is None else take_rows(y, rows)


def routing(enabled: bool) -> AbstractContextManager[None]:
    """Metadata routing on or off, without the requests for weights that 1.10 makes by itself."""
    automatic = dict.fromkeys({"enable_metadata_auto_requests"} & set(get_config()), False)
    return config_context(enable_metadata_routing=enabled, **automatic)


def own_requests(estimator: Any) -> MetadataRequest:
    """What an estimator asks for itself. From 1.10, one that takes callbacks is also a router."""
    request = get_routing_for_object(estimator)
    if isinstance(request, MetadataRequest):
        return request
    return request._self_request or MetadataRequest(owner=None)


def takes_weights(scorer: Any) -> bool:
    """Whether a scorer can be asked to use weights."""
    return hasattr(scorer, "set_score_request") and scorer._accept_sample_weight()


class CallbackSupport(CallbackSupportMixin):
    """Callbacks, which get the metadata of `fit` and add no requests of their own."""

    get_metadata_routing = BaseEstimator.get_metadata_routing

    def callback_context(self, metadata: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        """The context of a fit, or None without callbacks; and the metadata of each hook."""
        if not (callbacks := getattr(self, "_skl_callbacks", None)):
            return None, {}
        by_hook = dict.fromkeys(("on_fit_task_begin", "on_fit_task_end"), metadata)
        # From 1.10, routing refuses metadata that no callback has requested.
        if hasattr(callbacks, "get_metadata_routing") and get_config()["enable_metadata_routing"]:
            wanted = get_routing_for_object(callbacks).consumes
            by_hook = {hook: {n: metadata[n] for n in wanted(hook, metadata)} for hook in by_hook}
        return self._init_callback_context(max_subtasks=None), by_hook


class ScorerHooks:
    """What searches and `TunedThresholdClassifierCV` read from a scorer."""

    def as_metric(self) -> tuple[Callable[..., float], int, dict[str, Any]]:
        """The scorer as `make_scorer` would hold it: a metric, its sign and its options."""
        raise AttributeError("This scorer needs the model, so it cannot tune a threshold.")

    _score_func = property(lambda self: self.as_metric()[0])
    _sign = property(lambda self: self.as_metric()[1])
    _kwargs = property(lambda self: self.as_metric()[2])

    def _accept_sample_weight(self) -> bool:
        return True


def _requests_state(request: MetadataRequest) -> State:
    methods = {name: getattr(each, "requests", None) for name, each in vars(request).items()}
    return {name: dict(aliases) for name, aliases in methods.items() if aliases and name != "owner"}


def _requests(state: State) -> MetadataRequest:
    request = MetadataRequest(owner="the estimator")
    for method, aliases in state.items():
        for name, alias in aliases.items():
            getattr(request, method).add_request(param=name, alias=alias)
    return request


KINDS["requests"] = Codec(lambda v: isinstance(v, MetadataRequest), _requests_state, _requests)
