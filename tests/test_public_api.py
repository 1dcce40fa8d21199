import inspect
import re

import pytest

import pcl_ga


def public_functions():
    for name in pcl_ga.__all__:
        thing = getattr(pcl_ga, name)
        if inspect.isfunction(thing):
            yield name, thing
        elif inspect.isclass(thing):
            for member in vars(thing):
                method = getattr(thing, member, None)
                is_ours = getattr(method, "__module__", "").startswith("pcl_ga")
                if (
                    callable(method)
                    and inspect.isroutine(method)
                    and is_ours
                    and not member.startswith("_")
                ):
                    yield f"{name}.{member}", method


FUNCTIONS = dict(public_functions())


def parameters(function, *kinds):
    return [one for one in inspect.signature(function).parameters.values() if one.kind in kinds]


def test_every_parameter_is_documented():
    named = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
    missing = {
        f"{name}({one.name})"
        for name, function in FUNCTIONS.items()
        for one in parameters(function, *named)
        if one.name != "self" and not re.search(rf"\b{one.name}\b", function.__doc__ or "")
    }
    assert not missing


@pytest.mark.parametrize(
    "name", [name for name, f in FUNCTIONS.items() if parameters(f, inspect.Parameter.VAR_KEYWORD)]
)
def test_shared_keywords_are_typed_and_checked(name):
    (keywords,) = parameters(FUNCTIONS[name], inspect.Parameter.VAR_KEYWORD)
    assert re.match(r"(typing\.)?Unpack\[", str(keywords.annotation))
    with pytest.raises(TypeError, match="nonsense"):
        FUNCTIONS[name](nonsense=3)
