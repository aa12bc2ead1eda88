"""The C interface between Python and kernels: pointers, structs and function pointers.

One annotation describes both sides. A `Doubles` is a C-contiguous array in Python and an unchecked
`double *` in a kernel, where `pointer[index]` is an element and `pointer + offset` is a pointer.
"""

import ctypes
import operator
from annotationlib import get_annotations
from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar, NamedTuple, Self, dataclass_transform, get_args

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_builtin,
    lower_cast,
    lower_getattr_generic,
    models,
    register_model,
    type_callable,
)

from .._utils.typing import Array

type Doubles = Array
type Int32s = Array
type Int64s = Array
type Opaque = Any  # a struct that the kernel only passes on

_FIELD_BYTES = 8


class PointerType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"{dtype}*")


class StructType(types.Type):
    def __init__(self, name: str, fields: tuple[tuple[str, Any], ...]) -> None:
        self.fields = fields
        super().__init__(name)

    @property
    def key(self) -> Any:
        return self.name, self.fields

    def can_convert_to(self, typing_context: Any, other: Any) -> Any:
        return Conversion.safe if other == types.voidptr else None


@register_model(PointerType)
def _make_pointer_model(manager: Any, pointer: PointerType) -> Any:
    element = manager.lookup(pointer.dtype).get_value_type()
    return models.PrimitiveModel(manager, pointer, element.as_pointer())


register_model(StructType)(models.OpaqueModel)
lower_cast(StructType, types.RawPointer)(lambda context, builder, source, target, value: value)


@intrinsic
def view_as_int32(typing_context: Any, pointer: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], ir.IntType(32).as_pointer())

    return PointerType(types.int32)(pointer), lower


def _is_indexed(pointer: Any, index: Any) -> bool:
    return isinstance(pointer, PointerType) and isinstance(index, types.Integer)


type_callable(operator.add)(lambda _: lambda a, b: a if _is_indexed(a, b) else None)
type_callable(operator.iadd)(lambda _: lambda a, b: a if _is_indexed(a, b) else None)
type_callable(operator.getitem)(lambda _: lambda a, b: a.dtype if _is_indexed(a, b) else None)
type_callable(operator.setitem)(lambda _: lambda a, b, c: types.void if _is_indexed(a, b) else None)


@lower_builtin(operator.add, PointerType, types.Integer)
@lower_builtin(operator.iadd, PointerType, types.Integer)
def _lower_offset(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.gep(values[0], [context.cast(builder, values[1], signature.args[1], types.intp)])


@lower_builtin(operator.getitem, PointerType, types.Integer)
def _lower_getitem(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_lower_offset(context, builder, signature, values))


@lower_builtin(operator.setitem, PointerType, types.Integer, types.Any)
def _lower_setitem(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    value = context.cast(builder, values[2], signature.args[2], signature.args[0].dtype)
    builder.store(value, _lower_offset(context, builder, signature, values))
    return context.get_dummy_value()


@infer_getattr
class _StructAttributes(AttributeTemplate):
    key = StructType

    def generic_resolve(self, struct: StructType, name: str) -> Any:  # type: ignore[override]
        return dict(struct.fields).get(name)


@lower_getattr_generic(StructType)
def _lower_field(context: Any, builder: Any, struct: StructType, value: Any, name: str) -> Any:
    field_types = dict(struct.fields)
    address = builder.gep(value, [ir.IntType(64)(_FIELD_BYTES * list(field_types).index(name))])
    field_pointer = context.get_value_type(field_types[name]).as_pointer()
    field = builder.load(builder.bitcast(address, field_pointer))
    field.set_metadata("invariant.load", builder.module.add_metadata([]))  # structs are immutable
    return field


class NativeType(NamedTuple):
    numba_type: Any
    c_type: Any
    to_c: Callable[[Any], Any]


def _make_array_type(dtype: Any, element_type: Any) -> NativeType:
    def get_address(array: Array) -> int:
        if array.dtype != dtype or not array.flags.c_contiguous:
            raise TypeError(
                f"A kernel needs a C-contiguous {dtype} array, not one of dtype={array.dtype} "
                f"and strides={array.strides}."
            )
        return array.ctypes.data

    return NativeType(PointerType(element_type), ctypes.c_void_p, get_address)


def _get_address(struct_or_kernel: Any) -> int:
    return 0 if struct_or_kernel is None else struct_or_kernel.address


_BASIC_TYPES: dict[Any, NativeType] = {
    None: NativeType(types.void, None, bool),
    bool: NativeType(types.int64, ctypes.c_int64, int),
    int: NativeType(types.int64, ctypes.c_int64, int),
    float: NativeType(types.float64, ctypes.c_double, float),
    Doubles: _make_array_type(np.dtype(np.float64), types.float64),
    Int32s: _make_array_type(np.dtype(np.int32), types.int32),
    Int64s: _make_array_type(np.dtype(np.int64), types.int64),
    Opaque: NativeType(types.voidptr, ctypes.c_void_p, _get_address),
}


@cache
def get_native_type(annotation: Any) -> NativeType:
    """For a basic type, a `Struct` subclass or a `Callable`, whose values must be kernels."""
    if annotation in _BASIC_TYPES:
        return _BASIC_TYPES[annotation]
    if isinstance(annotation, type) and issubclass(annotation, Struct):
        fields = tuple((name, field.numba_type) for name, field in annotation.field_types.items())
        return NativeType(StructType(annotation.__name__, fields), ctypes.c_void_p, _get_address)
    parameters, result = get_args(annotation)
    signature = get_native_type(result).numba_type(
        *(get_native_type(parameter).numba_type for parameter in parameters)
    )
    pointer_type = types.ExternalFunctionPointer(signature, _get_address)
    return NativeType(pointer_type, ctypes.c_void_p, _get_address)


@dataclass_transform(kw_only_default=True, frozen_default=True)
class _StructBase:
    pass


class Struct(_StructBase):
    """An immutable record that kernels take by pointer. It keeps its fields' arrays alive."""

    field_types: ClassVar[dict[str, NativeType]]
    _c_class: ClassVar[type[ctypes.Structure]]

    def __init_subclass__(cls) -> None:
        annotations = get_annotations(cls)
        cls.field_types = {name: get_native_type(value) for name, value in annotations.items()}
        c_fields = [(name, field.c_type) for name, field in cls.field_types.items()]
        cls._c_class = type(cls.__name__, (ctypes.Structure,), {"_fields_": c_fields})

    def __init__(self, **fields: Any) -> None:
        c_struct = self._c_class(
            *[field.to_c(fields[name]) for name, field in self.field_types.items()]
        )
        vars(self).update(fields, _c_struct=c_struct, address=ctypes.addressof(c_struct))

    def __replace__(self, **changes: Any) -> Self:
        return type(self)(**{name: getattr(self, name) for name in self.field_types} | changes)
