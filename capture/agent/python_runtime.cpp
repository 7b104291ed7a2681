#include "capture/agent/python_runtime.h"

#include "capture/agent/symbols.h"
#include "capture/agent/utf8.h"
#include "capture/agent/wire.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace warptally::agent {

/// Offsets in bytes, as `offsetof` gives them in the release's headers on a 64-bit machine.
struct PythonRuntime::Layout {
    std::string_view versionPrefix;
    /// In the thread state: the current frame, or the `_PyCFrame` that has it at `cFrameCurrentFrame`.
    int threadFrame;
    int cFrameCurrentFrame;
    int framePrevious;
    int frameCode;
    /// An address; with no `codeInstructions`, an index.
    int frameInstruction;
    int frameOwner;
    int frameLocals;
    int codeInstructions;
    int codeArgumentCount;
    int codeFileName;
    int codeName;
    int asciiData;
    int compactData;
    int tupleItems;
};

namespace {

constexpr int noField = -1;

// Equal in all supported releases.
constexpr int objectTypeField = 8;
constexpr int objectSizeField = 16;
constexpr int cellContentField = 16;
constexpr int stringStateField = 32;
constexpr int typeNameField = 24;
constexpr int typeDestructorField = 48;
constexpr int typeBaseField = 256;
constexpr int typeMroField = 344;

template <typename Value = PythonObject *>
Value readField(const void *object, std::ptrdiff_t offset)
{
    return *reinterpret_cast<const Value *>(static_cast<const char *>(object) + offset);
}

PythonObject *getType(PythonObject *object)
{
    return readField(object, objectTypeField);
}

bool hasSymbol(const char *name)
{
    return ::dlsym(RTLD_DEFAULT, name) != nullptr;
}

} // namespace

std::expected<PythonRuntime, std::string> PythonRuntime::detect()
{
    static constexpr auto layouts = std::to_array<Layout>({
        {"3.10.", 24, noField, 24, 32, 96, noField, 352, noField, 16, 104, 112, 48, 72, 24},
        {"3.11.", 56, 8, 48, 32, 56, 69, 72, 184, 56, 112, 120, 48, 72, 24},
        {"3.12.", 56, 0, 8, 0, 56, 70, 72, 192, 52, 112, 120, 40, 56, 24},
        {"3.13.", 72, noField, 8, 0, 56, 70, 72, 200, 52, 112, 120, 40, 56, 24},
        {"3.14.", 72, noField, 8, 0, 56, 74, 80, 208, 52, 112, 120, 40, 56, 32},
    });
    const char *(*getVersion)() = nullptr;
    int (*isInitialized)() = nullptr;
    if (!findSymbol(RTLD_DEFAULT, "Py_GetVersion", getVersion) ||
        !findSymbol(RTLD_DEFAULT, "Py_IsInitialized", isInitialized) || isInitialized() == 0)
        return std::unexpected(std::string(wire::noInterpreter));

    const std::string_view description = getVersion();
    const std::string version(description.substr(0, description.find(' ')));
    if (hasSymbol("_Py_MergeZeroLocalRefcount"))
        return std::unexpected("Python " + version + " is a free-threaded build");
    if (hasSymbol("_Py_NegativeRefcount") || hasSymbol("PyModule_Create2TraceRefs"))
        return std::unexpected("Python " + version + " is a debug build");
    const auto *layout =
        std::ranges::find_if(layouts, [&](const Layout &known) { return version.starts_with(known.versionPrefix); });
    const bool isPrerelease = version.contains('a') || version.contains('b');

    PythonRuntime runtime;
    if (layout == layouts.end() || isPrerelease || !findSymbol(RTLD_DEFAULT, "PyCode_Type", runtime.codeType) ||
        !findSymbol(RTLD_DEFAULT, "PyBaseObject_Type", runtime.objectType) ||
        !findSymbol(RTLD_DEFAULT, "PyCell_Type", runtime.m_cellType) ||
        !findSymbol(RTLD_DEFAULT, "PyCode_Addr2Line", runtime.getLine) ||
        !findSymbol(RTLD_DEFAULT, "PyGILState_GetThisThreadState", runtime.m_getThreadState) ||
        !(findSymbol(RTLD_DEFAULT, "Py_IsFinalizing", runtime.isFinalizing) ||
          findSymbol(RTLD_DEFAULT, "_Py_IsFinalizing", runtime.isFinalizing)))
        return std::unexpected("Python " + version + " is no release of CPython 3.10 to 3.14");
    runtime.m_layout = layout;
    return runtime;
}

std::span<InterpreterFrame> PythonRuntime::readFrames(std::span<InterpreterFrame> frames) const
{
    // From this value on, a frame only marks an entry from C.
    constexpr char ownedByInterpreter = 3;
    constexpr int instructionSize = 2;
    const Layout layout = *m_layout;
    const void *threadState = m_getThreadState();
    const void *frame = threadState ? readField(threadState, layout.threadFrame) : nullptr;
    if (frame && layout.cFrameCurrentFrame != noField)
        frame = readField(frame, layout.cFrameCurrentFrame);

    std::size_t count = 0;
    for (; frame && count < frames.size(); frame = readField(frame, layout.framePrevious)) {
        if (layout.frameOwner != noField && readField<char>(frame, layout.frameOwner) >= ownedByInterpreter)
            continue;
        auto *code = readField(frame, layout.frameCode);
        const std::ptrdiff_t offset =
            layout.codeInstructions == noField
                ? std::ptrdiff_t{readField<int>(frame, layout.frameInstruction)} * instructionSize
                : readField<const char *>(frame, layout.frameInstruction) - reinterpret_cast<const char *>(code) -
                      layout.codeInstructions;
        if (code && getType(code) == codeType)
            frames[count++] = {frame, code, static_cast<int>(offset)};
    }
    return frames.first(count);
}

PythonObject *PythonRuntime::getFirstArgument(const InterpreterFrame &frame) const
{
    // From 3.14 the lowest bit tells that the reference is borrowed.
    auto *tagged = readField<char *>(frame.frame, m_layout->frameLocals);
    const std::uintptr_t bits = reinterpret_cast<std::uintptr_t>(tagged);
    if (bits <= 1)
        return nullptr;
    auto *argument = reinterpret_cast<PythonObject *>(tagged - (bits & 1));
    return getType(argument) == m_cellType ? readField(argument, cellContentField) : argument;
}

bool PythonRuntime::isModule(PythonObject *object) const
{
    const auto *mro = readField<const char *>(getType(object), typeMroField);
    if (!mro)
        return false;
    const std::span bases(reinterpret_cast<PythonObject *const *>(mro + m_layout->tupleItems),
                          readField<std::size_t>(mro, objectSizeField));
    const auto moduleClass = std::ranges::find_if(bases, [](PythonObject *base) {
        return std::strcmp(readField<const char *>(base, typeNameField), "Module") == 0;
    });
    if (moduleClass == bases.end())
        return false;
    // Classes that are written in Python share one destructor, which calls that of their first other base.
    PythonObject *type = getType(object);
    while (type && getDestructorSlot(type) == getDestructorSlot(*moduleClass))
        type = readField(type, typeBaseField);
    return type == objectType;
}

std::string PythonRuntime::getFileName(PythonObject *code) const
{
    return readString(readField(code, m_layout->codeFileName));
}

std::string PythonRuntime::getFunctionName(PythonObject *code) const
{
    return readString(readField(code, m_layout->codeName));
}

bool PythonRuntime::hasArguments(PythonObject *code) const
{
    return readField<int>(code, m_layout->codeArgumentCount) > 0;
}

PythonRuntime::Destructor &PythonRuntime::getDestructorSlot(PythonObject *type)
{
    return *reinterpret_cast<Destructor *>(reinterpret_cast<char *>(type) + typeDestructorField);
}

bool PythonRuntime::isReferenced(PythonObject *object)
{
    return readField<std::uint32_t>(object, 0) != 0;
}

std::string PythonRuntime::readString(PythonObject *string) const
{
    const unsigned state = readField<std::uint8_t>(string, stringStateField);
    const std::size_t characterSize = state >> 2 & 7U;
    const bool isCompact = (state & 0x20U) != 0;
    const bool isAscii = (state & 0x40U) != 0;
    if (!isCompact)
        return "<unknown>";
    const auto length = readField<std::size_t>(string, objectSizeField);
    const char *data = reinterpret_cast<const char *>(string) + (isAscii ? m_layout->asciiData : m_layout->compactData);
    if (isAscii)
        return {data, length};
    std::string text;
    for (std::size_t index = 0; index < length; ++index) {
        std::uint32_t codePoint = 0;
        std::memcpy(&codePoint, data + index * characterSize, characterSize);
        appendUtf8(text, codePoint);
    }
    return text;
}

} // namespace warptally::agent
