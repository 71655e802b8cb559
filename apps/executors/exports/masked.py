import pyarrow

from apps.executors.exports.columns import is_text, texts_of
from apps.executors.failure import Failure
from apps.executors.masking import Masker
from apps.texts import gettext as _


def masked(name: str, column: pyarrow.Array, masker: Masker) -> pyarrow.Array:
    texts = texts_of(column).to_pylist()
    if not masker.finds("\0".join(filter(None, texts))):
        return column
    if not is_text(column.type):
        raise Failure(
            _(
                "Column {name} holds a secret, which can be masked only in text. Cast the"
                " column to text, or leave it out."
            ).format(name=name)
        )
    hidden: pyarrow.Array = pyarrow.array(
        [text and masker.mask(text) for text in texts], column.type
    )
    return hidden
