"""A stand-in for a GPU. Its tensors are computed on the CPU, but claim another device and refuse to mix with others.

It finds a tensor in the wrong place, and knows almost nothing of CUDA's own kernels. It cannot be unplugged, so it
needs a process of its own.
"""

import sys
import threading

import torch
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

NAME, aten = "standin", torch.ops.aten
TAKE_CPU_INDICES = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
ONE_KIND_OF_FLOAT = {aten.mm, aten.bmm, aten.mv, aten.dot, aten.addmm, aten.baddbmm, aten.native_layer_norm}


class OnGpu(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        layout = {"strides": held.stride(), "storage_offset": held.storage_offset(), "dtype": held.dtype}
        self = cls._make_wrapper_subclass(cls, held.shape, **layout, device=f"{NAME}:0")
        self.held = held
        return self

    @classmethod
    def __torch_dispatch__(cls, *call):
        return Gpu.__torch_dispatch__(None, *call)

    def tolist(self):
        return self.held.tolist()

    def __deepcopy__(self, memo):
        return torch.nn.Parameter(self.detach().clone()) if self.requires_grad else self.clone()


class Gpu(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        options = options or {}
        tensors = [leaf for leaf in tree_leaves((arguments, options)) if isinstance(leaf, torch.Tensor)]
        from_gpu = any(isinstance(tensor, OnGpu) for tensor in tensors)
        to_gpu = options["device"].type == NAME if options.get("device") else from_gpu
        if not from_gpu and not to_gpu:
            return operation(*arguments, **options)
        if operation.overloadpacket in TAKE_CPU_INDICES and not arguments[0].is_cpu:
            tensors = arguments[2:3]
        if from_gpu and operation is not aten.copy_.default:
            assert not any(tensor.is_cpu and tensor.ndim for tensor in tensors), f"{operation} mixes devices"
        if operation.overloadpacket in ONE_KIND_OF_FLOAT:
            assert all(t.is_floating_point() and t.dtype == tensors[0].dtype for t in tensors), f"{operation}'s types"
        assert not options.get("generator"), f"{operation} has a generator of the CPU"
        held, named = tree_map_only(OnGpu, lambda tensor: tensor.held, (arguments, options))
        result = operation(*held, **named | ({"device": torch.device("cpu")} if named.get("device") else {}))
        if not to_gpu:
            return result
        return return_and_correct_aliasing(operation, arguments, options, tree_map_only(torch.Tensor, OnGpu, result))


def plug_in():
    """To be called before convrec is imported."""
    _setup_privateuseone_for_python_backend(NAME)
    torch.standin.get_rng_state = torch.standin.set_rng_state = lambda *_: None
    _enter()
    threading.setprofile(_enter)

    # What torch cannot do with such tensors is done in another way.
    embedding = functional.embedding
    functional.embedding = lambda *arguments, sparse=False: embedding(*arguments)
    torch.inference_mode, torch.nn.Module.to, torch.nn.LSTM.forward = torch.no_grad, _moved, _lstm
    torch.tensor, torch.as_tensor = map(_by_way_of_cpu, (torch.tensor, torch.as_tensor))

    from convrec.recommender import tensors

    tensors.choose_device = lambda name: torch.device("cpu" if name == "cpu" else NAME)
    from convrec.recommender import links, prior, vectors
    from convrec.understanding import encoder

    for sizes in (links.LONGEST_PIECE, prior.BLENDED, vectors.CHUNK, encoder.BATCH_TOKENS):
        sizes[NAME] = sizes["cuda"]
    load_file = encoder.load_file
    encoder.load_file = lambda path, device: {name: weight.to(device) for name, weight in load_file(path).items()}


def _enter(*_):
    """Once in each thread."""
    sys.setprofile(None)
    torch._C._set_only_lift_cpu_tensors(True)
    torch.autograd.set_multithreading_enabled(False)
    Gpu().__enter__()


def _by_way_of_cpu(make):
    return lambda data, device=None, **options: make(data, **options).to(device)


def _moved(module, device):
    for layer in module.modules():
        for name, weight in layer.named_parameters(recurse=False):
            if weight.device.type != device.type:
                layer._parameters[name] = torch.nn.Parameter(weight.detach().to(device), weight.requires_grad)
    return module


def _lstm(layer, inputs):
    assert inputs.device == layer.weight_ih_l0.device
    blank = torch.zeros(2 * layer.num_layers, len(inputs), layer.hidden_size)
    options = (layer.bias, layer.num_layers, 0.0, layer.training, layer.bidirectional, layer.batch_first)
    outputs = torch.lstm(inputs.cpu(), (blank, blank), [weight.cpu() for weight in layer.parameters()], *options)
    return outputs[0].to(inputs.device), None
