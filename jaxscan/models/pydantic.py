"""Pydantic."""

from jaxscan.models.library import Library, words

LIBRARY = Library(
    keeps_result=words("model_validator validate_call dataclasses.dataclass", "pydantic."),
    unread_packages=words("pydantic"),
    self_methods={"pydantic.BaseModel": words("model_copy")},
    self_classmethods={
        "pydantic.BaseModel": words("model_validate model_validate_json model_construct")
    },
)
