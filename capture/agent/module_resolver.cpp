#include "capture/agent/module_resolver.h"

#include "capture/agent/agent_thread.h"
#include "capture/agent/guarded.h"
#include "capture/agent/ranges.h"
#include "capture/agent/symbols.h"

#include <algorithm>
#include <chrono>
#include <thread>

namespace warptally::agent {
namespace {

// It reads only instance dictionaries, so that no code of the program runs. Each name is led by a byte with its depth.
constexpr const char *resolverSource = R"(
WRAPPED = ("_orig_mod", "_fsdp_wrapped_module", "_checkpoint_wrapped_module")

def list_children(module):
    try:
        children = list(object.__getattribute__(module, "__dict__")["_modules"].items())
    except Exception:
        return []
    return [(name, child) for name, child in children if child is not None]

def visit(root, visited):
    pending = [(root, ())]
    while pending:
        module, path = pending.pop()
        if id(module) not in visited:
            visited[id(module)] = module, path
            for name, child in reversed(list_children(module)):
                pending.append((child, path if name in WRAPPED else (*path, str(name))))

def get_class_name(module):
    children = dict(list_children(module))
    return type(next((children[name] for name in WRAPPED if name in children), module)).__name__

def name_modules(modules):
    descendants, paths = {}, {}
    for module in modules:
        for _, child in list_children(module):
            visit(child, descendants)
    for module in sorted(modules, key=lambda module: id(module) in descendants):
        visit(module, paths)
    names = []
    for module in modules:
        path = paths[id(module)][1]
        name = ".".join(path) or get_class_name(module)
        names.append(bytes([min(len(path) + 1, 127)]) + name.encode(errors="replace"))
    return names
)";

/// `PyMethodDef`
struct MethodDefinition {
    const char *name;
    PythonObject *(*function)(PythonObject *, PythonObject *);
    int flags;
    const char *doc;
};

/// A function of Python's C API, all of which the supported releases export.
template <typename Signature>
class ApiFunction
{
public:
    explicit ApiFunction(const char *name)
    {
        if (!findSymbol(RTLD_DEFAULT, name, m_function))
            throw std::runtime_error(std::string("this Python has no ") + name);
    }

    auto operator()(auto... arguments) const { return m_function(arguments...); }

private:
    Signature *m_function = nullptr;
};

class ModuleResolver
{
public:
    ModuleResolver(ModuleRegistry &registry, InterpreterGate &gate) : m_registry(registry), m_gate(gate) {}

    void start()
    {
        m_instance = this;
        // The calling thread may hold the driver's lock, so it must not wait for the GIL. The main thread makes
        // pending calls at its next instruction, or at the latest before it runs the exit handlers.
        if (m_addPendingCall([](void *) { return m_instance->registerExitHandler(), 0; }, nullptr) != 0)
            throw std::runtime_error("Python's queue of pending calls is full");
        startAgentThread([](void *) -> void * { return m_instance->run(), nullptr; }, nullptr);
    }

private:
    void run()
    {
        ::pthread_setname_np(::pthread_self(), "warptally-names");
        for (m_registry.waitForNewModules(); m_gate.tryEnter(); m_registry.waitForNewModules()) {
            const auto start = std::chrono::steady_clock::now();
            const int state = m_acquireGil();
            resolve();
            m_releaseGil(state);
            m_gate.leave();
            // One round serves all the modules that appear meanwhile, and the program keeps most of the GIL's time.
            std::this_thread::sleep_for(4 * std::min<std::chrono::nanoseconds>(std::chrono::steady_clock::now() - start,
                                                                               std::chrono::milliseconds(50)));
        }
    }

    void resolve()
    {
        constexpr int fileInput = 257;
        if (!m_globals) {
            m_globals = m_newDictionary();
            m_decrementReference(m_globals ? m_runString(resolverSource, fileInput, m_globals, m_globals, nullptr)
                                           : nullptr);
        }
        m_clearError();
        PythonObject *function = m_globals ? m_getDictionaryItem(m_globals, "name_modules") : nullptr;
        // Made first, since making it may start a garbage collection.
        PythonObject *objects = function ? m_newList(0) : nullptr;
        guarded([&] {
            const std::vector<ModuleRegistry::LiveModule> modules = m_registry.beginResolution();
            const auto append = [&](const auto &module) { return m_appendToList(objects, module.object) == 0; };
            if (!objects || !std::ranges::all_of(modules, append))
                return;
            PythonObject *names = m_call(function, objects, static_cast<PythonObject *>(nullptr));
            for (std::ptrdiff_t index = 0; names && index < std::ssize(modules); ++index) {
                const char *bytes = m_getBytes(m_getListItem(names, index));
                m_registry.setName(modules[index].id, {bytes + 1, bytes[0]});
            }
            m_decrementReference(names);
        });
        m_clearError();
        m_decrementReference(objects);
        m_registry.endResolution();
    }

    void registerExitHandler()
    {
        constexpr int noArguments = 4;
        static MethodDefinition handler{"warptally_exit_handler",
                                        [](PythonObject *, PythonObject *) { return m_instance->handleExit(); },
                                        noArguments, nullptr};
        PythonObject *atexit = m_importModule("atexit");
        PythonObject *function = atexit ? m_newFunction(&handler, nullptr, nullptr) : nullptr;
        m_decrementReference(function ? m_callMethod(atexit, "register", "O", function) : nullptr);
        m_clearError();
        m_decrementReference(function);
        m_decrementReference(atexit);
    }

    PythonObject *handleExit()
    {
        if (!ranges::isAbandoned()) {
            void *threadState = m_saveThread();
            m_gate.close();
            m_restoreThread(threadState);
            if (m_registry.hasUnresolvedModules())
                resolve();
        }
        return m_newBool(1);
    }

    using Object = PythonObject *;

    static inline ModuleResolver *m_instance = nullptr;
    ModuleRegistry &m_registry;
    InterpreterGate &m_gate;
    Object m_globals = nullptr;

    ApiFunction<int(int (*)(void *), void *)> m_addPendingCall{"Py_AddPendingCall"};
    ApiFunction<int()> m_acquireGil{"PyGILState_Ensure"};
    ApiFunction<void(int)> m_releaseGil{"PyGILState_Release"};
    ApiFunction<void *()> m_saveThread{"PyEval_SaveThread"};
    ApiFunction<void(void *)> m_restoreThread{"PyEval_RestoreThread"};
    ApiFunction<void()> m_clearError{"PyErr_Clear"};
    /// Accepts null.
    ApiFunction<void(Object)> m_decrementReference{"Py_DecRef"};
    ApiFunction<Object(long)> m_newBool{"PyBool_FromLong"};
    ApiFunction<Object()> m_newDictionary{"PyDict_New"};
    ApiFunction<Object(Object, const char *)> m_getDictionaryItem{"PyDict_GetItemString"};
    ApiFunction<Object(std::ptrdiff_t)> m_newList{"PyList_New"};
    ApiFunction<int(Object, Object)> m_appendToList{"PyList_Append"};
    ApiFunction<Object(Object, std::ptrdiff_t)> m_getListItem{"PyList_GetItem"};
    ApiFunction<const char *(Object)> m_getBytes{"PyBytes_AsString"};
    ApiFunction<Object(const char *)> m_importModule{"PyImport_ImportModule"};
    ApiFunction<Object(const char *, int, Object, Object, void *)> m_runString{"PyRun_StringFlags"};
    ApiFunction<Object(MethodDefinition *, Object, Object)> m_newFunction{"PyCFunction_NewEx"};
    ApiFunction<Object(Object, ...)> m_call{"PyObject_CallFunctionObjArgs"};
    ApiFunction<Object(Object, const char *, const char *, ...)> m_callMethod{"PyObject_CallMethod"};
};

} // namespace

void InterpreterGate::close()
{
    m_isClosed = true;
    while (m_userCount != 0)
        std::this_thread::sleep_for(std::chrono::microseconds(100));
}

void startModuleResolver(ModuleRegistry &registry, InterpreterGate &gate)
{
    (new ModuleResolver(registry, gate))->start();
}

} // namespace warptally::agent
