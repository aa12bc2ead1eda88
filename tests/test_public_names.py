import inspect

import pytest

import trimwidget as tw


@pytest.mark.parametrize("name", sorted(set(tw.__all__) - {"datasets", "plotting", "FitWarning"}))
def test_public_signature_is_inspectable(name):
    # An annotation that names something imported only for type checking raises here.
    public = getattr(tw, name)
    functions = [public, *(f for f in vars(public).values() if inspect.isfunction(f))]
    assert all(inspect.signature(function).parameters for function in functions)
