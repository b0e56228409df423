"""Passing a named tuple between compiled functions by its address.

Numba passes a tuple of arrays as every field of every array, which for the kernel's working memory
is hundreds of arguments. Those would take longer to compile, and to pass, than the arithmetic.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model


class Reference(types.Type):
    """The address of a named tuple, whose fields are read by name as the tuple's are."""

    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(name=f"Reference({target})")


register_model(Reference)(models.OpaqueModel)


@intrinsic
def by_reference(_typing: Any, given: Any) -> Any:
    """A reference to a copy of a named tuple. It lasts until the calling function returns."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(cgutils.alloca_once_value(builder, arguments[0]), cgutils.voidptr_t)

    return Reference(given)(given), emit


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:
        return reference.target[reference.target.fields.index(name)]


@lower_getattr_generic(Reference)
def _load_field(context: Any, builder: Any, reference: Reference, address: Any, name: str) -> Any:
    whole = builder.bitcast(address, context.get_value_type(reference.target).as_pointer())
    index = reference.target.fields.index(name)
    return builder.load(cgutils.gep_inbounds(builder, whole, 0, index))
