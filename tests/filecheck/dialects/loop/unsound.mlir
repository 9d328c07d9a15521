// What has no single result in every engine and on any threads is refused, with its line.
// RUN: npuc-opt %s --split-input-file --verify-diagnostics --parsing-diagnostics | filecheck %s

// CHECK: unsound.mlir:6:3: loop.copy: it cannot run in this func.func; put it in a loop.step
func.func @main(%y: memref<4xf32>, %x: memref<4xf32>) {
  loop.copy ins(%x) outs(%y)
  func.return
}

// -----

// CHECK: arith.constant: it cannot run in this loop.step
func.func @main(%y: memref<4xf32>, %x: memref<4xf32>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    %zero = arith.constant 0 : index
  }
  func.return
}

// -----

// CHECK: loop.step: it cannot run in this loop.step
func.func @main(%y: memref<4xf32>, %x: memref<4xf32>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    loop.step kernel = "k" route = "r" precision = "float32" body {
    }
  }
  func.return
}

// -----

// CHECK: loop.parallel: it cannot run in this func.func
func.func @main(%y: memref<4xf32>, %x: memref<4xf32>) {
  loop.parallel (%i) in [2] {
    loop.step kernel = "k" route = "r" precision = "float32" body {
    }
  }
  func.return
}

// -----

// CHECK: loop.for: it cannot run in this loop.rowwise
func.func @main(%y: memref<4xf32>, %x: memref<4xf32>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    loop.rowwise axes = 1 : () -> () body {
      loop.for (%i) in [2] {
      }
    }
  }
  func.return
}

// -----

// CHECK: loop.parallel: one iteration touches what another writes
func.func @main(%y: memref<4xf32>, %x: memref<4xf32>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    loop.parallel (%i) in [3] {
      %last = loop.view %y[0 + %i * 1] : memref<1xf32, strided<[1], offset: ?>>
      %next = loop.view %y[1 + %i * 1] : memref<1xf32, strided<[1], offset: ?>>
      loop.copy ins(%last) outs(%next)
    }
  }
  func.return
}

// -----

// CHECK: loop.parallel: one iteration touches what another writes
func.func @main(%y: memref<4xf32>, %x: memref<4xf32>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    loop.parallel (%i) in [2] {
      loop.copy ins(%x) outs(%y)
    }
  }
  func.return
}

// -----

// CHECK: loop.copy: one row touches what another writes
func.func @main(%y: memref<4xf32>, %x: memref<4xf32>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    %backwards = loop.view %y[3] : memref<4xf32, strided<[-1], offset: ?>>
    loop.rowwise axes = 1 : () -> () body {
      loop.copy ins(%x) outs(%y)
      loop.copy ins(%backwards) outs(%x)
    }
  }
  func.return
}

// -----

// CHECK: loop.copy: it looks beyond its own row of a buffer
func.func @main(%y: memref<4xf32>, %x: memref<4xf32>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    loop.rowwise axes = 1 : () -> () body {
      %own = loop.alloc : memref<4xf32>
      %backwards = loop.view %own[3] : memref<4xf32, strided<[-1], offset: ?>>
      loop.copy ins(%x) outs(%own)
      loop.copy ins(%backwards) outs(%y)
    }
  }
  func.return
}

// -----

// CHECK: loop.copy: an output overlaps another of its operands
func.func @main(%y: memref<4xf32>, %x: memref<4xf32>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    %backwards = loop.view %y[3] : memref<4xf32, strided<[-1], offset: ?>>
    loop.copy ins(%backwards) outs(%y)
  }
  func.return
}

// -----

// CHECK: loop.copy: it writes an element more than once
func.func @main(%y: memref<4xf32>, %x: memref<4xf32>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    %first = loop.view %y[0] : memref<4xf32, strided<[0], offset: ?>>
    loop.copy ins(%x) outs(%first)
  }
  func.return
}

// -----

// CHECK: loop.copy: it writes to a constant
func.func @main(%y: memref<4xf32>, %x: memref<4xf32>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    %c = loop.constant <1.0 : tensor<4xf32>>
    loop.copy ins(%x) outs(%c)
  }
  func.return
}

// -----

// CHECK: loop.copy: it reads elements that nothing has written
func.func @main(%y: memref<4xf32>, %x: memref<4xf32>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    %t = loop.alloc : memref<4xf32>
    loop.copy ins(%t) outs(%y)
  }
  func.return
}

// -----

// CHECK: loop.map: it reads elements that nothing has written
func.func @main(%y: memref<4xf32>, %x: memref<4xf32>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    %t = loop.alloc : memref<8xf32>
    %half = loop.view %t[0] : memref<4xf32, strided<[1], offset: ?>>
    loop.copy ins(%x) outs(%half)
    loop.map ins(%half) outs(%y) body {
    ^bb0(%a: f32):
      %one = arith.constant 1 : i64
      %next = "loop.load"(%a, %one) : (f32, i64) -> f32
      loop.yield %next
    }
  }
  func.return
}

// -----

// CHECK: loop.alloc: it is returned, but not all of it is written
func.func @main(%x: memref<4xf32>) -> memref<4xf32> {
  %y = loop.alloc : memref<4xf32>
  loop.step kernel = "k" route = "r" precision = "float32" body {
    %from = loop.view %x[0] : memref<3xf32, strided<[1], offset: ?>>
    %to = loop.view %y[0] : memref<3xf32, strided<[1], offset: ?>>
    loop.copy ins(%from) outs(%to)
  }
  func.return %y : memref<4xf32>
}

// -----

// CHECK: loop.alloc: it overlaps the live buffer at 0
func.func @main(%y: memref<4xf32>, %x: memref<4xf32>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    %p = loop.alloc at 0 : memref<4xf32>
    %q = loop.alloc at 12 : memref<4xf32>
    loop.copy ins(%x) outs(%p)
    loop.copy ins(%p) outs(%q)
  }
  func.return
}

// -----

// CHECK: loop.alloc: its offset is not a multiple of its elements' size
func.func @main(%y: memref<4xf32>, %x: memref<4xf32>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    %p = loop.alloc at 2 : memref<4xf32>
    loop.copy ins(%x) outs(%p)
  }
  func.return
}

// -----

// CHECK: no input has the extent 'n'
func.func @main(%y: memref<4xf32>, %x: memref<4xf32>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    loop.for (%i) in ["n"] {
    }
  }
  func.return
}

// -----

// CHECK: arith.addf cannot have #arith.fastmath<fast>
func.func @main(%y: memref<4xf32>, %x: memref<4xf32>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    loop.map ins(%x) outs(%y) body {
    ^bb0(%a: f32):
      %r = arith.addf %a, %a fastmath<fast> : f32
      loop.yield %r
    }
  }
  func.return
}

// -----

// CHECK: arith.addi cannot have #arith.overflow<nsw>
func.func @main(%y: memref<4xi32>, %x: memref<4xi32>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    loop.map ins(%x) outs(%y) body {
    ^bb0(%a: i32):
      %r = arith.addi %a, %a overflow<nsw> : i32
      loop.yield %r
    }
  }
  func.return
}

// -----

// CHECK: unknown attribute alpha
func.func @main(%y: memref<4xf32>, %x: memref<4xf32>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    loop.map ins(%x) outs(%y) body {
    ^bb0(%a: f32):
      %r = "arith.negf"(%a) {alpha = 0.5} : (f32) -> f32
      loop.yield %r
    }
  }
  func.return
}

// -----

// CHECK: math.rsqrt is not supported in a scalar region
func.func @main(%y: memref<4xf32>, %x: memref<4xf32>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    loop.map ins(%x) outs(%y) body {
    ^bb0(%a: f32):
      %r = math.rsqrt %a : f32
      loop.yield %r
    }
  }
  func.return
}

// -----

// CHECK: arith.trunci is not supported on i1
func.func @main(%y: memref<4xi1>, %x: memref<4xi32>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    loop.map ins(%x) outs(%y) body {
    ^bb0(%a: i32):
      %r = arith.trunci %a : i32 to i1
      loop.yield %r
    }
  }
  func.return
}

// -----

// CHECK: the comparison slt is not supported
func.func @main(%y: memref<4xi1>, %x: memref<4xi1>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    loop.map ins(%x) outs(%y) body {
    ^bb0(%a: i1):
      %r = arith.cmpi slt, %a, %a : i1
      loop.yield %r
    }
  }
  func.return
}

// -----

// CHECK: arith.addf is not supported on bf16
func.func @main(%y: memref<4xbf16>, %x: memref<4xbf16>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    loop.map ins(%x) outs(%y) body {
    ^bb0(%a: bf16):
      %r = arith.addf %a, %a : bf16
      loop.yield %r
    }
  }
  func.return
}

// -----

// CHECK: it cannot multiply float32 by int8
func.func @main(%y: memref<2x2xi32>, %a: memref<2x2xf32>, %b: memref<2x2xi8>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    loop.matmul ins(%a, %b) outs(%y) epilogue {
    ^bb0(%sum: i32):
      loop.yield %sum
    }
  }
  func.return
}

// -----

// CHECK: it cannot compute in bfloat16
func.func @main(%y: memref<2x2xf32>, %a: memref<2x2xbf16>, %b: memref<2x2xbf16>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    loop.matmul ins(%a, %b) outs(%y) epilogue {
    ^bb0(%sum: f32):
      loop.yield %sum
    }
  }
  func.return
}

// -----

// CHECK: its schedule takes tile, order, block, but not unroll
func.func @main(%y: memref<4xf32>, %x: memref<4xf32>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    loop.copy ins(%x) outs(%y) schedule = #loop.schedule<unroll = 2>
  }
  func.return
}

// -----

// CHECK: a tile needs a size for each of 1 axes
func.func @main(%y: memref<4xf32>, %x: memref<4xf32>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    loop.copy ins(%x) outs(%y) schedule = #loop.schedule<tile = [2, 2]>
  }
  func.return
}

// -----

// CHECK: the sizes of tiles and blocks must be positive
func.func @main(%y: memref<4xf32>, %x: memref<4xf32>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    loop.copy ins(%x) outs(%y) schedule = #loop.schedule<block = [0]>
  }
  func.return
}

// -----

// CHECK: an order lists each of 1 axes
func.func @main(%y: memref<4xf32>, %x: memref<4xf32>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    loop.copy ins(%x) outs(%y) schedule = #loop.schedule<order = [1]>
  }
  func.return
}

// -----

// CHECK: its block has another rank
func.func @main(%y: memref<4xf32>, %x: memref<4xf32>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    loop.copy ins(%x) outs(%y) schedule = #loop.schedule<block = [2, 2]>
  }
  func.return
}

// -----

// CHECK: expected one of order, block, unroll, prefetch, streaming
func.func @main(%y: memref<4xf32>, %x: memref<4xf32>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    loop.copy ins(%x) outs(%y) schedule = #loop.schedule<tile = [2], tile = [4]>
  }
  func.return
}

// -----

// CHECK: loop.call: nn.if has no NumPy meaning of its own
func.func @main(%y: memref<f32>, %c: memref<i1>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    loop.call ins(%c) outs(%y) body {
    ^bb0(%condition: tensor<i1>):
      %chosen = "nn.if"(%condition) ({
        %one = nn.constant <1.0 : tensor<f32>>
        nn.yield %one : (tensor<f32>) -> ()
      }, {
        %two = nn.constant <2.0 : tensor<f32>>
        nn.yield %two : (tensor<f32>) -> ()
      }) : (tensor<i1>) -> tensor<f32>
      loop.yield %chosen
    }
  }
  func.return
}

// -----

// CHECK: loop.alloc: it is returned, but not all of it is written
func.func @main(%x: memref<4xf32>, %c: memref<i1>) -> memref<4xf32> {
  %y = loop.alloc : memref<4xf32>
  loop.step kernel = "k" route = "r" precision = "float32" body {
    loop.if %c body {
      loop.copy ins(%x) outs(%y)
    }
  }
  func.return %y : memref<4xf32>
}

// -----

// CHECK: loop.while: it reads elements that nothing has written
func.func @main() {
  %c = loop.alloc : memref<i1>
  loop.step kernel = "k" route = "r" precision = "float32" body {
    loop.while %c body {
    }
  }
  func.return
}

// -----

// CHECK: streaming takes float32
func.func @main(%y: memref<4x4xf64>, %x: memref<4x4xf64>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    loop.matmul ins(%x, %x) outs(%y) schedule = #loop.schedule<streaming = 1> epilogue {
    ^bb0(%sum: f64):
      loop.yield %sum
    }
  }
  func.return
}

// -----

// CHECK: streaming takes neither unroll nor prefetch
func.func @main(%y: memref<4x4xf32>, %x: memref<4x4xf32>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    loop.matmul ins(%x, %x) outs(%y) schedule = #loop.schedule<unroll = 2, streaming = 1> epilogue {
    ^bb0(%sum: f32):
      loop.yield %sum
    }
  }
  func.return
}

// -----

// The strips are three rows apart, and each writes four.
// CHECK: loop.parallel: one iteration touches what another writes
func.func @main(%y: memref<7xf32>, %x: memref<1xf32>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    loop.parallel (%strip) in [2] {
      loop.for (%i) in [4] {
        loop.clip %row = [0 + %strip * 3 + %i * 1] in [7] {
          %out = loop.view %y[0 + %row * 1] : memref<1xf32, strided<[1], offset: ?>>
          loop.copy ins(%x) outs(%out)
        }
      }
    }
  }
  func.return
}

// -----

// The clip never reaches its last row.
// CHECK: loop.alloc: it is returned, but not all of it is written
func.func @main(%x: memref<1xf32>) -> memref<4xf32> {
  %y = loop.alloc : memref<4xf32>
  loop.step kernel = "k" route = "r" precision = "float32" body {
    loop.for (%i) in [4] {
      loop.clip %row = [-1 + %i * 1] in [4] {
        %out = loop.view %y[0 + %row * 1] : memref<1xf32, strided<[1], offset: ?>>
        loop.copy ins(%x) outs(%out)
      }
    }
  }
  func.return %y : memref<4xf32>
}

// -----

// CHECK: loop.clip: its counters must be those of loops within its step
func.func @main(%y: memref<4xf32>, %x: memref<4xf32>) {
  loop.for (%i) in [4] {
    loop.step kernel = "k" route = "r" precision = "float32" body {
      loop.clip %row = [0 + %i * 1] in [2] {
        loop.copy ins(%x) outs(%y)
      }
    }
  }
  func.return
}
