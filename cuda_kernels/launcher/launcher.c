/* The library behind schemecu/device/native.py.

   A launch goes through fast_path.h and packing.h, which check and pack its arguments; queue.h, which makes it at
   once or queues it; ring.h, whose thread takes it from there; and graph_cache.h, which gives it to the driver. */
#define _GNU_SOURCE
#include "fast_path.h"
#include "memory_kernels.h"

PyObject *schemecu_types(PyObject *vector_class, PyObject *scheme_true) {
  known.vector_class = vector_class;
  known.scheme_true = scheme_true;
  known.residency = PyObject_GetAttrString(vector_class, "residency");
  known.get_slot = PyType_GetSlot(known.residency->type, Py_tp_descr_get);
  names.get_ready = PyUnicode_InternFromString("get_ready");
  names.launch = PyUnicode_InternFromString("launch");
  names.length = PyUnicode_InternFromString("length");
  names.read_element = PyUnicode_InternFromString("read_element");
  names.write_element = PyUnicode_InternFromString("write_element");
  names.writer = PyUnicode_InternFromString("writer");
  return Py_BuildValue("NNNNNN", make_launch_count_type(), make_dispatch_type(), make_placement_type(),
                       make_packer_type(), make_queue_type(), make_memory_kernels_type());
}
