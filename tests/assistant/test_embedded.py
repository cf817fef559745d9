from chains.assistant import create_assistant, create_tools
from chains.models import ModelOptions, create_model, traits_of


def test_the_calculator_runs_on_the_embedded_model(embedded_engine):
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    model = create_model(ModelOptions(provider="local", model=name, timeout=600, stall_timeout=600))
    result = create_assistant(model, create_tools()).invoke({"question": "What is 10+20*3?"})
    assert [(step["tool"], step.get("result")) for step in result["steps"]] == [("calculator", 70)]
    assert "70" in result["answer"]
    assert set(result["warnings"]) >= set(traits_of(model).warnings) != set()
