"""What the code promises those who read it and change it."""

import inspect
import re
from pathlib import Path

import pytest
from meddler import parse_header

import webclpy as webcl

TYPES = "typedef int32_t cl_int; typedef uint32_t cl_uint; typedef uintptr_t cl_mem, cl_context;"


def test_no_python_code_runs_when_an_object_is_collected():
    """Python drops a KeyboardInterrupt that lands in such code."""
    finalizer = re.compile(r"def __del__|weakref\.finalize|Weak(Set|\w+Dictionary)[\[(]")
    sources = list(Path(webcl.__file__).parent.rglob("*.py"))
    assert len(sources) > 50
    assert [path.name for path in sources if finalizer.search(path.read_text("utf-8"))] == []


def test_every_public_name_is_listed_and_teaches():
    public = {name: value for name, value in vars(webcl).items() if name[0].isalpha()}
    modules = {name for name, value in public.items() if inspect.ismodule(value)}
    assert set(webcl.__all__) == public.keys() - modules - {"Final"}
    documented = {name: public[name] for name in webcl.__all__ if callable(public[name])}
    for name, value in list(documented.items()):
        if name.startswith("WebCL") and not issubclass(value, (dict, Exception)):
            members = inspect.getmembers(value, lambda m: callable(m) or isinstance(m, property))
            documented |= {f"{name}.{key}": member for key, member in members if key[0] != "_"}
    assert len(documented) > 100
    assert [name for name, value in documented.items() if not value.__doc__] == []


def test_a_declaration_may_be_spelt_as_khronos_does():
    declaration = """
        extern CL_API_ENTRY cl_mem CL_API_CALL
        clCreateThing(cl_context   context,  /* a comment; with a semicolon */
                      void (CL_CALLBACK * pfn_notify)(cl_mem thing,
                                                      void * user_data),
                      const char * names[],
                      cl_int *     errcode_ret) CL_API_SUFFIX__VERSION_1_2;
    """
    [call] = parse_header(TYPES + declaration)[1]
    assert (call.result, call.name) == ("cl_mem", "clCreateThing")
    expected = "cl_context context,void *pfn_notify,const char **names,cl_int *errcode_ret"
    assert call.parameters.replace(" ", "") == expected.replace(" ", "")


@pytest.mark.parametrize(
    ("declaration", "complaint"),
    [
        ("cl_int clThing(cl_mem);", "needs a name"),
        ("cl_int clThing(cl_pipe pipe);", "`cl_pipe` needs a typedef"),
        ("void *clThing(cl_context context);", "gives no status"),
        ("int count;", "neither a typedef nor"),
    ],
)
def test_a_declaration_that_cannot_be_wrapped_is_refused(declaration, complaint):
    with pytest.raises(ValueError, match=f"cannot wrap .*{complaint}"):
        parse_header(TYPES + declaration)
