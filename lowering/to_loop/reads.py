"""Writing a formula in terms of views, rather than of numbered arguments."""

from ...dialects.loop import View
from ...kernels.scalar import Scalar, argument


class Reads:
    """Notes the views that a formula reads. They are its arguments from number `first` on."""

    def __init__(self, first: int = 0) -> None:
        self.views: list[View] = []
        self._first = first

    def __call__(self, view: View) -> Scalar:
        """The current element of `view`."""
        if view not in self.views:
            self.views.append(view)
        return argument(self._first + self.views.index(view), view.dtype)
