/* The Python module through which native code is entered, and the library that generated code links with. */
#define _GNU_SOURCE
#include <dlfcn.h>

#include "allocation.c"
#include "data.c"
#include "ratios.c"
#include "exact.c"
#include "calls.c"
#include "stack.c"

Object *PyException_GetTraceback(Object *);

struct Host host;

static bool passes(Object *object, Guard guard, Object **links, Value *value) {
  return object && admit(object, guard.kinds, guard.link < 0 ? NULL : links[guard.link], value);
}

static bool read_globals(const Module *module, Object **links) {
  for (int index = 0; index < module->global_count; index++) {
    const Global *global = &module->globals[index];
    Object *object = PyDict_GetItem(links[global->variables], links[global->name]);
    if (!passes(object, global->guard, links, &module->values[index])) return false;
  }
  for (int index = 0; index < module->global_count; index++)
    module->stored[index] = retain_value(retain_value(module->values[index]));
  return true;
}

static void finish_run(void) {
  Object *type, *error, *traceback;
  PyErr_Fetch(&type, &error, &traceback);
  write_globals();
  for (int index = 0; index < running->global_count; index++) {
    release_value(running->values[index]);
    release_value(running->stored[index]);
  }
  forget_callees();
  release(entries);
  free_spare_pairs();
  running = NULL;
  PyErr_Restore(type, error, traceback);
}

/* enter(module, links, counts, state) runs a module on the variables in the list `state`, which it empties. With
   a closure and a count as well, it calls that on so many items of the list, as it would an unknown procedure.

   It gives the result; or a new list, of frames; or `state` itself, if the module was compiled for other values; or
   False, if no module can run now. To `counts` go the work done, in turns and calls; the reason for leaving; and the
   calls into Python. */
static Object *enter(Object *self, Object *const *given, ssize_t count) {
  const Module *module = PyLong_AsVoidPtr(given[0]);
  Object **links = &ITEM(given[1], 0), *state = given[3];
  long *counts = ((Memory *)given[2])->buffer.data;
  Object *closure = count > 4 ? given[4] : NULL;
  int argument_count = closure ? PyLong_AsLong(given[5]) : module->argument_count;
  Value own[module->argument_count + 1], *arguments = closure ? host.call.arguments : own;
  if (running || !(host.stack_limit = find_stack_limit()) || !keep_reserve()) return retain(Py_False);
  for (int index = 0; index < argument_count; index++) {
    Guard guard = closure ? (Guard){MAY_BE_OBJECT, -1} : module->arguments[index];
    if (!passes(((List *)state)->items[index], guard, links, &arguments[index])) return retain(state);
  }
  if (!read_globals(module, links)) return retain(state);

  running = module;
  *module->links = links;
  entries = retain(SLOT(host.registers, REGISTERS_ENTRIES));
  for (int index = 0; index < argument_count; index++) retain_value(arguments[index]);
  for (int index = 0; index < SIZE(state); index++) replace(&((List *)state)->items[index], retain(Py_None));
  if (closure) host.call.callee = retain(closure), host.call.places = NULL, host.call.count = argument_count;
  host.budget = POLL_PERIOD;
  spent = python_calls = 0;
  Value result = run_on_stack(closure ? module->call : module->run, arguments);
  counts[0] += spent + POLL_PERIOD - host.budget;
  counts[1] = host.missed;
  counts[2] += python_calls;
  Object *outcome = result.tag == LEFT ? host.frames : box(result);
  host.frames = NULL;
  finish_run();
  if (!PyErr_Occurred()) return outcome;
  release(outcome);
  return NULL;
}

/* open(path) gives the address of a generated library's module. */
static Object *open_module(Object *self, Object *path) {
  char *name;
  ssize_t size;
  if (PyBytes_AsStringAndSize(path, &name, &size)) return NULL;
  void *library = dlopen(name, RTLD_NOW), *module = library ? dlsym(library, "module") : NULL;
  return module ? PyLong_FromVoidPtr(module) : PyErr_Format(PyExc_OSError, "%s", dlerror());
}

/* reraise(error) raises it again, without a frame of its own in the traceback. */
static Object *reraise(Object *self, Object *error) {
  PyErr_Restore(retain(error->type), retain(error), PyException_GetTraceback(error));
  return NULL;
}

/* `samples` are those of schemecu/native/loading.py. */
static bool has_layouts(Object *samples) {
  Object *closure = ITEM(samples, 0), *memory = ITEM(samples, 2), *text = ITEM(samples, 3), *list = ITEM(samples, 4);
  long small, large;
  return code_of(closure) == ITEM(samples, 1) && ((Function *)closure)->cells == ITEM(samples, 5) &&
         CAPTURED(closure, 0) == list && !((Memory *)memory)->released && ((Memory *)memory)->buffer.length == 3 &&
         is_ascii(text) && !is_ascii(ITEM(samples, 6)) && !strcmp((char *)text + ASCII_START, "text") &&
         SIZE(list) == 3 && unbox_integer(object_value(((List *)list)->items[0]), &small) && small == -7 &&
         unbox_integer(object_value(((List *)list)->items[1]), &large) && large == 3l << 40 &&
         ((Float *)((List *)list)->items[2])->value == 0.5 && SIZE(ITEM(samples, 7)) == 2;
}

/* start(objects, samples) says whether this Python lays out its objects as objects.h has them, and whether the
   processor can run generated code. */
static Object *start(Object *self, Object *const *given, ssize_t count) {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("sse4.1")) return retain(Py_False);
#endif
  if (!has_layouts(given[1])) return retain(Py_False);
  memcpy(&host, &ITEM(retain(given[0]), 0), SIZE(given[0]) * sizeof(Object *));
  for (int index = 0; index < SMALL_INTEGERS; index++) host.integers[index] = new_integer(index);
  for (int code = 0; code < SMALL_CHARS; code++) host.characters[code] = character(code);
  return retain(Py_True);
}

static PyMethodDef methods[] = {{"start", start, METH_FASTCALL}, {"open", open_module, METH_O},
                                {"enter", enter, METH_FASTCALL}, {"reraise", reraise, METH_O}, {NULL}};
static PyModuleDef definition = {.head = {1}, .name = "schemecu_native", .methods = methods};

Object *PyInit_schemecu_native(void) { return PyModuleDef_Init(&definition); }
