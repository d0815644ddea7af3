"""What every skcalib scorer needs to receive weights and costs from scikit-learn."""

from typing import Any, Self

from sklearn.utils.metadata_routing import MetadataRequest

from skcalib.utils.formats import Stored


class RoutedScorer(Stored):
    """A scorer that asks for `costs` and `sample_weight` unless told otherwise.

    `make_scorer` cannot serve: it shows a metric only the predictions, and ours need the model.
    """

    def __init__(self) -> None:
        self._requests: dict[str, Any] = {"costs": True, "sample_weight": True}

    def set_score_request(self, **requests: bool | str | None) -> Self:
        """Choose the routed metadata that this scorer receives, as for any scikit-learn scorer."""
        self._requests |= requests
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        """The metadata that this scorer requests."""
        request = MetadataRequest(owner=type(self).__name__)
        for name, alias in self._requests.items():
            request.score.add_request(param=name, alias=alias)
        return request

    def _accept_sample_weight(self) -> bool:
        # A search with routing off calls this on each scorer of a multi-metric dict.
        return True
