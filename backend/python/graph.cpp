// Bindings for torch.ingot.Graph.
#include "backend/device/graph.h"

#include "backend/python/bindings.h"

namespace ingot {

void bind_graphs(pybind11::module_& module) {
  using ReleasesGil = pybind11::call_guard<pybind11::gil_scoped_release>;
  pybind11::class_<TorchGraph>(module, "Graph")
      .def(pybind11::init<>())
      .def("capture_begin", &TorchGraph::capture_begin, ReleasesGil())
      .def("capture_end", &TorchGraph::capture_end, ReleasesGil())
      .def("replay", &TorchGraph::replay, ReleasesGil())
      .def("reset", &TorchGraph::reset, ReleasesGil())
      .def("pool", &TorchGraph::pool, ReleasesGil())
      .def("dump", &TorchGraph::dump, ReleasesGil());
  module.def("new_graph_pool", &new_graph_pool);
  module.def("is_capturing", &is_capturing, ReleasesGil());
}

}  // namespace ingot
