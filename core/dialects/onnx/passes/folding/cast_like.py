from passlens.core.rewrite import Edit, Match, known, op, rule, value


@rule(
    op("CastLike", value("data"), value("like"), role="cast"),
    formats=["onnx"],
    example="g (int64[4] x, float[4] like) => (float[4] y) { y = CastLike(x, like) }",
)
def cast_like_to_cast(m: Match, edit: Edit) -> None:
    """A CastLike becomes a Cast, which no longer needs the second tensor.

    It refuses if the type of that tensor is not known.
    """
    from onnx.helper import np_dtype_to_tensor_dtype

    dtype = known(m.like.dtype, f'the type of "{m.like.name}" is not known')
    edit.replace(m.root, "Cast", m.data, to=int(np_dtype_to_tensor_dtype(dtype)), **m.root.attrs)
