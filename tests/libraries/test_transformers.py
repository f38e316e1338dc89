import pytest
import torch
import transformers

import zoo
from libraries import bert
from libraries.watch import assert_close, computing_on
from oracle import DEVICE


def test_a_classifying_pipeline(tmp_path):
    folder = bert.save(tmp_path)

    def scores(device):
        pipe = transformers.pipeline("text-classification", folder, device=device)
        with computing_on(device):
            return [{row["label"]: row["score"] for row in rows} for rows in pipe(bert.TEXTS, batch_size=4, top_k=None)]

    assert_close(scores(DEVICE), scores("cpu"))


def test_a_generating_pipeline():
    def tokens(device):
        model, _ = zoo.build(zoo.llama, "cpu")
        pipe = transformers.pipeline("text-generation", model.eval(), tokenizer=bert.tokenizer(), device=device)
        with computing_on(device):
            return pipe(bert.TEXTS[0], do_sample=False, min_new_tokens=4, max_new_tokens=4, return_tensors=True)

    assert tokens(DEVICE) == tokens("cpu")


def test_trainer(tmp_path):
    def results(device):
        trainer = bert.trainer(tmp_path, use_cpu=device == "cpu", max_grad_norm=0.5)
        with computing_on(device):
            loss = trainer.train().training_loss
            return loss, trainer.predict(trainer.train_dataset).predictions, trainer.model.state_dict()

    assert_close(results(DEVICE), results("cpu"))


@pytest.mark.parametrize(("flag", "dtype"), [("bf16", torch.bfloat16), ("fp16", torch.float16)])
def test_trainer_in_mixed_precision(tmp_path, flag, dtype):
    trainer = bert.trainer(tmp_path, optim="adamw_torch_fused", learning_rate=1e-3, **{flag: True})
    with computing_on(DEVICE, dtype):
        before = trainer.evaluate(trainer.train_dataset)["eval_loss"]
        trainer.train()
        assert trainer.evaluate(trainer.train_dataset)["eval_loss"] < before


def test_trainer_resumes_with_the_same_dropout(tmp_path):
    whole = bert.trainer(tmp_path, dropout=0.3, save_strategy="steps", save_steps=2)
    whole.train()
    resumed = bert.trainer(tmp_path, dropout=0.3)
    with computing_on(DEVICE):
        resumed.train(resume_from_checkpoint=str(tmp_path / "checkpoint-2"))
    assert_close(resumed.model.state_dict(), whole.model.state_dict())
