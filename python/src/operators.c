// Elementwise calls, and Python's operators on top of them.
#include "binding.h"

#include <string.h>

// ---- Elementwise calls ----

// Whether the object is an operand as it stands, with no handle to make and release.
static bool plain_operand(PyObject *object, wf_array *operand) {
    int overflow = 0;
    if (is_array(object) && !((Array *)object)->base)
        *operand = ((Array *)object)->value;
    else if (PyFloat_CheckExact(object))
        *operand = wf_float(PyFloat_AsDouble(object));
    else if (PyLong_CheckExact(object))
        *operand = wf_int(PyLong_AsLongLongAndOverflow(object, &overflow));
    else
        return false;
    return !overflow;
}

PyObject *elementwise_call(size_t number, PyObject *const *objects, int count) {
    wf_array operands[3];
    int plain = 0;
    while (plain < count && plain_operand(objects[plain], &operands[plain])) plain++;
    if (plain == count) return array_computed(wf_elementwise_apply(number, operands));

    wf_scope scope = wf_scope_begin();
    as_operands(objects, count, operands);
    PyObject *result = array_computed(wf_elementwise_apply(number, operands));
    wf_scope_end(scope);
    return result;
}

// ---- Operators ----

// X(slot, elementwise name)
#define BINARY_OPERATORS(X)       \
    X(add, add)                   \
    X(subtract, sub)              \
    X(multiply, mul)              \
    X(true_divide, div)           \
    X(floor_divide, floor_divide) \
    X(remainder, remainder)       \
    X(and, bitwise_and)           \
    X(or, bitwise_or)             \
    X(xor, bitwise_xor)           \
    X(lshift, bitwise_left_shift) \
    X(rshift, bitwise_right_shift)

#define UNARY_OPERATORS(X) \
    X(negative, negative)  \
    X(positive, positive)  \
    X(absolute, abs)       \
    X(invert, bitwise_invert)

// In the order of Py_LT to Py_GE.
static const char *const comparison_names[] = {"less",      "less_equal", "equal",
                                               "not_equal", "greater",    "greater_equal"};

#define DECLARE_NUMBER(slot, name) size_t name;
static struct {
    BINARY_OPERATORS(DECLARE_NUMBER)
    UNARY_OPERATORS(DECLARE_NUMBER)
    size_t pow, comparisons[Py_GE + 1];
} numbers;

static size_t find_number(const char *name) {
    for (size_t number = 0; number < wf_elementwise_count(); number++)
        if (strcmp(wf_elementwise_name(number), name) == 0) return number;
    PyErr_Format(PyExc_ImportError, "this libweft has no operation '%s'", name);
    return 0;
}

int operators_load(void) {
#define FIND_NUMBER(slot, name) numbers.name = find_number(#name);
    BINARY_OPERATORS(FIND_NUMBER)
    UNARY_OPERATORS(FIND_NUMBER)
    numbers.pow = find_number("pow");
    for (int i = 0; i <= Py_GE; i++) numbers.comparisons[i] = find_number(comparison_names[i]);
    return PyErr_Occurred() ? -1 : 0;
}

static PyObject *binary(size_t number, PyObject *left, PyObject *right) {
    if (!is_array_like(is_array(left) ? right : left)) Py_RETURN_NOTIMPLEMENTED;
    return elementwise_call(number, (PyObject *[]){left, right}, 2);
}

static wf_array second(wf_array Py_UNUSED(first), wf_array result) {
    return result;
}

bool store_in_place(Array *target, wf_array result) {
    if (!array_check_writable(target)) return false;
    wf_array value = array_as_it_is(target);
    wf_status status = wf_in_place(value, second, result);
    if (target->base) wf_release(value);
    return array_assigned(status);
}

// Takes over `result`, that of the plain operator.
static PyObject *in_place(PyObject *target, PyObject *result) {
    if (!result || !is_array(result) || array_is_scalar((Array *)target)) return result;
    bool stored = store_in_place((Array *)target, ((Array *)result)->value);
    Py_DECREF(result);
    return stored ? Py_NewRef(target) : NULL;
}

#define DEFINE_BINARY(slot, name)                                       \
    static PyObject *operator_##slot(PyObject *left, PyObject *right) { \
        return binary(numbers.name, left, right);                       \
    }                                                                   \
    static PyObject *in_place_##slot(PyObject *left, PyObject *right) { \
        return in_place(left, binary(numbers.name, left, right));       \
    }
BINARY_OPERATORS(DEFINE_BINARY)

#define DEFINE_UNARY(slot, name)                      \
    static PyObject *operator_##slot(PyObject *x) {   \
        return elementwise_call(numbers.name, &x, 1); \
    }
UNARY_OPERATORS(DEFINE_UNARY)

static PyObject *operator_power(PyObject *base, PyObject *exponent, PyObject *modulus) {
    if (modulus != Py_None) Py_RETURN_NOTIMPLEMENTED;
    return binary(numbers.pow, base, exponent);
}

static PyObject *in_place_power(PyObject *base, PyObject *exponent, PyObject *modulus) {
    return in_place(base, operator_power(base, exponent, modulus));
}

static PyObject *operator_divmod(PyObject *left, PyObject *right) {
    PyObject *quotient = operator_floor_divide(left, right);
    if (!quotient || !is_array(quotient)) return quotient;
    return Py_BuildValue("NN", quotient, operator_remainder(left, right));
}

static PyObject *operator_matmul(PyObject *left, PyObject *right) {
    if (!is_array_like(is_array(left) ? right : left)) Py_RETURN_NOTIMPLEMENTED;
    wf_scope scope = wf_scope_begin();
    wf_array operands[2];
    as_operands((PyObject *[]){left, right}, 2, operands);
    PyObject *result = array_computed(wf_matmul(operands[0], operands[1]));
    wf_scope_end(scope);
    return result;
}

static PyObject *in_place_matmul(PyObject *left, PyObject *right) {
    return in_place(left, operator_matmul(left, right));
}

static PyObject *compare(PyObject *left, PyObject *right, int comparison) {
    // Left to Python, x == 0j would be one False, whatever the elements.
    if (!is_array_like(right) && PyNumber_Check(right))
        return PyErr_Format(PyExc_TypeError, "cannot compare an array with %R", Py_TYPE(right));
    return binary(numbers.comparisons[comparison], left, right);
}

#define UNARY_SLOT(slot, name) {Py_nb_##slot, operator_##slot},
#define BINARY_SLOTS(slot, name) UNARY_SLOT(slot, name){Py_nb_inplace_##slot, in_place_##slot},

// clang-format off
const PyType_Slot operator_slots[] = {
    BINARY_OPERATORS(BINARY_SLOTS)
    BINARY_SLOTS(power, pow)
    UNARY_OPERATORS(UNARY_SLOT)
    {Py_nb_divmod, operator_divmod},
    {Py_nb_matrix_multiply, operator_matmul},
    {Py_nb_inplace_matrix_multiply, in_place_matmul},
    {Py_tp_richcompare, compare},
    {0},
};
// clang-format on
