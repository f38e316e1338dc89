"""Every patch, with its reason and its test. tests/compat/test_table.py keeps this complete."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from types import ModuleType

from torch_ingot.compat import (
    accelerate,
    accelerator,
    allocator_warmup,
    aot_autograd,
    checkpoint,
    compile,
    data_parallel,
    distributed,
    fake_tensors,
    float64,
    graphs,
    lightning,
    mps,
    safetensors,
    transformers,
)


class When(Enum):
    LOADED = auto()
    DORMANT = auto()
    """`import torch` has loaded Ingot unasked. These patches pass every call through once it wakes."""
    NO_FLOAT64 = auto()
    GRAPH_CAPTURED = auto()
    INDUCTOR_LOADED = auto()
    MPS_REDIRECTED = auto()


@dataclass(frozen=True, kw_only=True)
class Patch:
    apply: Callable[[ModuleType], None]
    """Gets each of `modules` once it has been imported."""
    modules: tuple[str, ...]
    target: str
    reason: str
    test: str
    """Relative to tests/."""
    when: When = When.LOADED


@dataclass(frozen=True, kw_only=True)
class NativePatch:
    """One that is compiled against the installed PyTorch, so that a changed target fails the build."""

    source: str
    target: str
    reason: str
    test: str


PATCHES = (
    # PyTorch, for scripts that do not use the device
    Patch(
        apply=accelerator.hide_accelerator_type,
        modules=("torch",),
        target="_C._accelerator_getAccelerator and _C._get_accelerator",
        reason="DataLoader, optimizers, fork_rng and Dynamo would open the device in a CPU script",
        test="compat/test_dormancy.py::test_cpu_scripts_behave_as_without_ingot",
        when=When.DORMANT,
    ),
    Patch(
        apply=accelerator.hide_lavapipe,
        modules=("torch.accelerator",),
        target="is_available and device_count",
        reason="a script that takes any accelerator would move to lavapipe, which is slower than the CPU kernels",
        test="compat/test_dormancy.py::test_only_a_gpu_is_offered",
        when=When.DORMANT,
    ),
    Patch(
        apply=accelerator.hide_device_type,
        modules=("torch._utils", "torch.nn.parallel.data_parallel"),
        target="_get_available_device_type",
        reason="it would load Vulkan and name the device in a CPU script",
        test="compat/test_dormancy.py::test_cpu_scripts_behave_as_without_ingot",
        when=When.DORMANT,
    ),
    Patch(
        apply=accelerator.hide_from_fake_tensors,
        modules=("torch._subclasses.fake_tensor",),
        target="_is_privateuse1_backend_available",
        reason="tracing would load Vulkan, and could no longer fake CUDA tensors on a machine without CUDA",
        test="compat/test_dormancy.py::test_cpu_scripts_behave_as_without_ingot",
        when=When.DORMANT,
    ),
    Patch(
        apply=accelerator.hide_profiler_activity,
        modules=("torch.autograd",),
        target="_supported_activities",
        reason="a default profile would open the device, and gain its columns",
        test="compat/test_dormancy.py::test_cpu_scripts_behave_as_without_ingot",
        when=When.DORMANT,
    ),
    Patch(
        apply=accelerator.defer_checkpoint_device,
        modules=("torch.utils.checkpoint",),
        target="DefaultDeviceType.get_device_type",
        reason="it caches its first answer, and so would not restore the device's autocast after Ingot wakes",
        test="compat/test_dormancy.py::test_the_device_works_after_cpu_work",
        when=When.DORMANT,
    ),
    Patch(
        apply=checkpoint.save_without_a_stream,
        modules=("torch.distributed.checkpoint.filesystem",),
        target="_write_files_from_queue",
        reason="it would open the device to save CPU tensors",
        test="compat/test_dormancy.py::test_cpu_scripts_behave_as_without_ingot",
        when=When.DORMANT,
    ),
    # PyTorch
    Patch(
        apply=data_parallel.follow_the_module,
        modules=("torch.nn.parallel.data_parallel",),
        target="DataParallel.__init__ and _apply",
        reason="it would move a CPU model to the device, or a model on the device to CUDA",
        test="compat/test_data_parallel.py::test_the_wrapper_follows_its_module",
    ),
    Patch(
        apply=data_parallel.copy_between_devices,
        modules=("torch.nn.parallel.comm",),
        target="scatter, gather, broadcast_coalesced and reduce_add",
        reason="DataParallel's copies are written for CUDA alone",
        test="compat/test_data_parallel.py::test_two_devices",
    ),
    Patch(
        apply=data_parallel.autocast_in_replicas,
        modules=("torch.nn.parallel.data_parallel",),
        target="parallel_apply",
        reason="it passes only CUDA's autocast state to the replicas' threads",
        test="compat/test_data_parallel.py::test_two_devices",
    ),
    Patch(
        apply=distributed.use_gloo,
        modules=("torch.distributed.distributed_c10d",),
        target="Backend's tables and BackendConfig.__init__",
        reason="gloo must serve the device, and a default group would serve only the accelerator or only the CPU",
        test="distributed/test_collectives.py::test_ways_to_make_a_group",
    ),
    Patch(
        apply=distributed.ignore_device_id,
        modules=("torch.distributed.distributed_c10d",),
        target="_new_process_group_helper",
        reason="with a device_id, subgroups and meshes are made by splitting a communicator, which needs NCCL",
        test="distributed/test_collectives.py::test_ways_to_make_a_group",
    ),
    Patch(
        apply=checkpoint.download_from_every_device,
        modules=("torch.distributed.checkpoint.filesystem",),
        target="_OverlappingCpuLoader",
        reason="it downloads the tensors of one device type, and would choose CUDA",
        test="libraries/test_checkpoint.py::test_tensors_of_every_device_are_saved_beside_cuda",
    ),
    Patch(
        apply=float64.format_on_the_host,
        modules=("torch._tensor_str",),
        target="_Formatter.__init__",
        reason="printing chooses a number format in float64",
        test="drivers/only_float.py::test_printing",
        when=When.NO_FLOAT64,
    ),
    Patch(
        apply=float64.invert_scale_on_the_host,
        modules=("torch.amp.grad_scaler",),
        target="GradScaler.unscale_",
        reason="it inverts the scale in float64",
        test="models/test_training.py::test_bfloat16_and_grad_scaler_on_a_device_with_only_float",
        when=When.NO_FLOAT64,
    ),
    # Graphs
    Patch(
        apply=graphs.check_accelerator_graphs,
        modules=("torch.accelerator",),
        target="Graph",
        reason="PyTorch checks captured optimizers only on CUDA and XPU",
        test="device/test_graph_training.py::test_every_optimizer_replays_like_eager_or_is_refused",
    ),
    Patch(
        apply=graphs.refuse_schedulers,
        modules=("torch.optim.lr_scheduler",),
        target="each scheduler's step",
        reason="a captured scheduler would set the same learning rate at every replay",
        test="device/test_graph_training.py::test_a_captured_scheduler_is_refused",
        when=When.GRAPH_CAPTURED,
    ),
    Patch(
        apply=graphs.refuse_first_scale,
        modules=("torch.amp.grad_scaler",),
        target="GradScaler._lazy_init_scale_growth_tracker",
        reason="a scale that is created in a capture would be reset at every replay",
        test="device/test_graph_training.py::test_grad_scaler",
        when=When.GRAPH_CAPTURED,
    ),
    Patch(
        apply=graphs.refuse_weight_averaging,
        modules=("torch.optim.swa_utils",),
        target="AveragedModel.update_parameters",
        reason="a captured update would weigh the average the same at every replay",
        test="device/test_graph_training.py::test_captured_weight_averaging_is_refused",
        when=When.GRAPH_CAPTURED,
    ),
    # torch.compile
    Patch(
        apply=fake_tensors.add_attention_backward,
        modules=("torch",),
        target="the meta kernel of _scaled_dot_product_fused_attention_overrideable_backward",
        reason="some releases have none, and so cannot trace attention's backward pass",
        test="inductor/test_models.py::test_training",
    ),
    Patch(
        apply=fake_tensors.match_convolution_layout,
        modules=("torch._subclasses.fake_impls",),
        target="the fake convolution and its backward",
        reason="they assume contiguous results on an added device, which keeps channels_last",
        test="inductor/test_fake_tensors.py::test_convolution",
    ),
    Patch(
        apply=fake_tensors.match_contiguous_results,
        modules=("torch._subclasses.fake_impls",),
        target="the fake FFTs and nonzero_static",
        reason="they assume the strides of the CPU's or CUDA's results",
        test="inductor/test_fake_tensors.py::test_transforms_and_coordinates",
    ),
    Patch(
        apply=compile.skip_state_setters,
        modules=("torch",),
        target="Dynamo's strategy for torch.ingot.set_rng_state and set_stream",
        reason="it fails on one and drops the other, and torch.compiler.disable would import Dynamo at start-up",
        test="inductor/test_kernels.py::test_restoring_the_generator_inside_a_compiled_function",
    ),
    Patch(
        apply=compile.look_for_backends_again,
        modules=("torch._inductor.codegen.common",),
        target="init_backend_registration",
        reason="Inductor looks for added devices once, and may have done so before Ingot was imported",
        test="inductor/test_processes.py::test_import_after_inductor_has_started",
    ),
    Patch(
        apply=compile.refuse_negative_indices,
        modules=("torch._inductor.decomposition",),
        target="the decompositions of index_select, index_add and index_copy",
        reason="they would count a negative index from the end, where eager mode raises",
        test="inductor/test_errors.py::test_bad_indices",
        when=When.INDUCTOR_LOADED,
    ),
    Patch(
        apply=compile.keep_roots_whole,
        modules=("torch._inductor.decomposition",),
        target="the decompositions of std, std_mean and vector_norm",
        reason="they take the root of a sum of powers, which overflows or underflows where the result does not",
        test="inductor/test_kernels.py::test_deviations_and_norms_at_extreme_scales",
        when=When.INDUCTOR_LOADED,
    ),
    Patch(
        apply=float64.keep_factories_whole,
        modules=("torch._inductor.lowering",),
        target="the decompositions of logspace and tril_indices",
        reason="they compute in float64, whatever the result's dtype",
        test="drivers/only_float.py::test_compiled_factories",
        when=When.INDUCTOR_LOADED,
    ),
    Patch(
        apply=compile.ignore_unread_inputs,
        modules=("torch._inductor.memory",),
        target="get_freeable_input_buf",
        reason="the memory planner fails on an input that is only ordered before a stream's event",
        test="inductor/test_side_streams.py::test_training_that_ends_on_a_side_stream",
        when=When.INDUCTOR_LOADED,
    ),
    Patch(
        apply=aot_autograd.keep_random_ops_apart,
        modules=("torch._functorch.compile_utils",),
        target="get_aten_target",
        reason="common subexpression elimination would merge two calls of attention with dropout, or of a sampler",
        test="inductor/test_recomputation.py::test_equal_calls_draw_different_values",
    ),
    Patch(
        apply=aot_autograd.replay_random_ops,
        modules=("torch._prims.rng_prims",),
        target="run_and_save_rng_state and run_with_rng_state",
        reason="compiled activation checkpointing refuses a random op on an added device",
        test="inductor/test_recomputation.py::test_checkpointing_replays_the_draws",
    ),
    Patch(
        apply=aot_autograd.pass_through_autocast,
        modules=("torch._ops",),
        target="the dispatch keys that higher-order ops skip",
        reason="torch.cond and its like would fail under the device's autocast",
        test="inductor/test_recomputation.py::test_higher_order_ops_under_autocast",
    ),
    Patch(
        apply=aot_autograd.estimate_times_without_cuda,
        modules=("torch._functorch._aot_autograd.streams",),
        target="get_roofline_estimate",
        reason="it asks Triton for CUDA's speed as it compiles a backward pass that has several streams",
        test="inductor/test_side_streams.py::test_training_that_ends_on_a_side_stream",
    ),
    # Other libraries
    Patch(
        apply=accelerate.choose_device,
        modules=("accelerate.state",),
        target="PartialState.default_device",
        reason="before 1.16 it picks from a fixed list of devices",
        test="libraries/test_accelerate.py::test_cuda_is_passed_over",
    ),
    Patch(
        apply=accelerate.join_gloo_group,
        modules=("accelerate.state",),
        target="PartialState._prepare_backend",
        reason="under torchrun it would train unconnected copies of the model",
        test="libraries/test_two_ranks.py::test_two_ranks_match_one",
    ),
    Patch(
        apply=allocator_warmup.skip_in_transformers,
        modules=("transformers.modeling_utils",),
        target="caching_allocator_warmup",
        reason="it allocates one tensor as large as the model, and drivers limit an allocation to a few GiB",
        test="libraries/test_device_map.py::test_transformers",
    ),
    Patch(
        apply=allocator_warmup.skip_in_diffusers,
        modules=("diffusers.models.modeling_utils", "diffusers.loaders.single_file_model"),
        target="_caching_allocator_warmup",
        reason="it allocates one tensor half as large as the model, and drivers limit an allocation to a few GiB",
        test="libraries/test_device_map.py::test_diffusers",
    ),
    Patch(
        apply=transformers.skip_hub_kernels,
        modules=("transformers.integrations.hub_kernels",),
        target="_kernels_kernelize",
        reason="it looks on the Hub for faster layers, and fails on a device type that it does not know",
        test="libraries/test_device_map.py::test_transformers",
    ),
    Patch(
        apply=transformers.use_accelerates_device,
        modules=("transformers.training_args",),
        target="TrainingArguments._setup_devices",
        reason="Trainer would put its inputs on the CPU, while accelerate puts its model on the device",
        test="libraries/test_transformers.py::test_trainer",
    ),
    Patch(
        apply=transformers.accept_bfloat16,
        modules=("transformers.training_args",),
        target="is_torch_bf16_gpu_available",
        reason="it would refuse bf16=True",
        test="libraries/test_transformers.py::test_trainer_in_mixed_precision",
    ),
    Patch(
        apply=transformers.checkpoint_generator,
        modules=("transformers.trainer",),
        target="Trainer._save_rng_state and _load_rng_state",
        reason="a resumed run would draw other dropout masks",
        test="libraries/test_transformers.py::test_trainer_resumes_with_the_same_dropout",
    ),
    Patch(
        apply=lightning.add_to_trainer,
        modules=(
            "lightning.pytorch.trainer.connectors.accelerator_connector",
            "pytorch_lightning.trainer.connectors.accelerator_connector",
        ),
        target="_AcceleratorConnector and DDPStrategy",
        reason="Trainer would run an unknown accelerator on the CPU with CUDA's autocast and streams, and prefers CUDA",
        test="libraries/test_lightning.py::test_trainer",
    ),
    Patch(
        apply=lightning.add_to_fabric,
        modules=("lightning.fabric.connector", "lightning_fabric.connector"),
        target="_Connector and DDPStrategy",
        reason="Fabric would run an unknown accelerator on the CPU with CUDA's autocast and streams, and prefers CUDA",
        test="libraries/test_lightning.py::test_fabric",
    ),
    Patch(
        apply=safetensors.open_on_the_cpu,
        modules=("safetensors", "safetensors.torch"),
        target="safe_open",
        reason="it refuses a device that is not on its list",
        test="libraries/test_safetensors.py::test_an_open_file",
    ),
    # redirect_mps
    Patch(
        apply=mps.rename_device_arguments,
        modules=("torch",),
        target="the built-in functions that take a device, through backend/compat/mps_names.cpp",
        reason='"mps" must name the device',
        test="mac/redirected.py::test_making",
        when=When.MPS_REDIRECTED,
    ),
    Patch(
        apply=mps.report_device_as_mps,
        modules=("torch",),
        target="device.type, str(device) and Tensor.is_mps, through backend/compat/mps_names.cpp",
        reason='scripts compare them with "mps"',
        test="mac/redirected.py::test_the_device_answers_as_on_a_mac",
        when=When.MPS_REDIRECTED,
    ),
    Patch(
        apply=mps.rename_in_amp,
        modules=("torch.amp",),
        target="GradScaler.__init__ and autocast_mode._cast",
        reason="they compare the device's name as a string",
        test="mac/redirected.py::test_gradient_scaling",
        when=When.MPS_REDIRECTED,
    ),
    Patch(
        apply=mps.redirect_custom_ops,
        modules=("torch.library",),
        target="Library.__init__ and impl",
        reason="a script's kernels for the MPS dispatch key must run on the device",
        test="mac/redirected.py::test_a_kernel_as_a_custom_op",
        when=When.MPS_REDIRECTED,
    ),
    Patch(
        apply=mps.replace_modules,
        modules=("torch",),
        target="torch.mps and torch.backends.mps",
        reason="they would call Apple's backend",
        test="mac/redirected.py::test_every_public_name_is_ours",
        when=When.MPS_REDIRECTED,
    ),
    Patch(
        apply=mps.hide_cuda,
        modules=("torch.cuda",),
        target="_is_compiled",
        reason="scripts prefer CUDA, which cannot train beside an added device",
        test="mac/test_redirect.py::test_one_call_opts_in",
        when=When.MPS_REDIRECTED,
    ),
    Patch(
        apply=mps.spawn_by_default,
        modules=("multiprocessing",),
        target="the default start method",
        reason="a Mac spawns, and a forked child cannot use the device",
        test="mac/test_redirect.py::test_a_training_script_with_a_child_process",
        when=When.MPS_REDIRECTED,
    ),
    Patch(
        apply=mps.trace_device_type,
        modules=("torch._dynamo.symbolic_convert",),
        target="InstructionTranslatorBase._load_attr",
        reason='Dynamo reads device.type for the code that it traces, and as part of PyTorch would get "ingot"',
        test="mac/redirected.py::test_compiling",
        when=When.MPS_REDIRECTED,
    ),
    Patch(
        apply=mps.skip_processor_check,
        modules=("lightning.fabric.accelerators.mps", "lightning_fabric.accelerators.mps"),
        target="MPSAccelerator.is_available",
        reason="it also requires an Apple processor",
        test="mac/with_libraries.py::test_lightning",
        when=When.MPS_REDIRECTED,
    ),
)

NATIVE_PATCHES = (
    NativePatch(
        source="backend/compat/tied_weights.cpp",
        target="aten::_has_compatible_shallow_copy_type, for the device's tensors",
        reason="Module.to would untie shared weights, as PyTorch swaps data in place only on its own devices",
        test="device/test_tensors.py::test_tied_weights_stay_tied",
    ),
    NativePatch(
        source="backend/compat/cuda_pinning.cpp",
        target="CUDA's pinned-memory allocator",
        reason="where CUDA has a device, factories pin for it, while pin_memory() and is_pinned() ask the accelerator",
        test="device/test_copy.py::test_factories_pin_for_this_device",
    ),
    NativePatch(
        source="backend/compat/dormancy.cpp",
        target="the autograd engine's device threads",
        reason="it starts them at the first backward pass or never, and forked children of a CPU script would fail",
        test="compat/test_dormancy.py::test_the_device_works_after_cpu_work",
    ),
    NativePatch(
        source="backend/distributed/c10d_ops.cpp",
        target="the BackendSelect key of c10d's ops",
        reason="gloo takes only CPU tensors, and a collective on those must not overtake one that is being downloaded",
        test="distributed/test_asynchrony.py::test_a_cpu_tensor_does_not_overtake",
    ),
)
