"""A wide range of models, each in training with the default AdamW and in inference."""

from functools import partial

from torch_ingot_cli.bench.models import diffusion, language, small, speech, vision
from torch_ingot_cli.bench.models.task import infer, train
from torch_ingot_cli.bench.row import Row

MODELS = [
    *(vision.vgg16, vision.resnet18, vision.mobilenet, vision.efficientnet, vision.convnext, vision.vit, vision.swin),
    *(language.bert, language.t5, language.llama, language.llama8b, language.moe, language.lstm, language.gru),
    *(diffusion.dit, diffusion.vae, diffusion.unet),
    *(speech.whisper, speech.wav2vec2),
    *(small.mlp, small.lenet, small.gcn, small.dlrm),
]
TRAINING = [Row(f"suite_{make.__name__}_train", partial(train, make)) for make in MODELS]
INFERENCE = [
    *(Row(f"suite_{make.__name__}_infer", partial(infer, make)) for make in MODELS),
    Row("suite_llama8b_decode", language.llama8b_decode),
]
