// The examples of docs/dialects/loop.md: a function for each op, under the op's name.

func.func @loop.alloc(%x: memref<4x8xf32>) -> memref<4x8xf32> {
  %y = loop.alloc : memref<4x8xf32>
  loop.step kernel = "nn.identity" route = "copy" precision = "float32" body {
    loop.copy ins(%x) outs(%y)
  }
  func.return %y : memref<4x8xf32>
}

func.func @loop.assert(%failed: memref<1xi1>) {
  loop.step kernel = "npu.elementwise" route = "map" precision = "float32" body {
    loop.assert %failed message = "an index is out of range"
  }
  func.return
}

func.func @loop.call(%x: memref<4x8xf32>, %y: memref<4x8xf32>) {
  loop.step kernel = "nn.hardmax" route = "generic" precision = "float32" body {
    loop.call ins(%x) outs(%y) body {
    ^bb0(%a: tensor<4x8xf32>):
      %b = nn.hardmax %a : (tensor<4x8xf32>) -> tensor<4x8xf32>
      loop.yield %b
    }
  }
  func.return
}

func.func @loop.compressed_dot(%a: memref<2x3x4x2x4xi8>, %words: memref<3x4x8xui32>, %scale: memref<3x8xf32>, %zero: memref<3x8xui8>, %step: memref<2x3xf32>, %total: memref<2x3xf32>, %y: memref<2x8xf32>) {
  loop.step kernel = "npu.matmul" route = "gemm" precision = "float32" body {
    loop.compressed_dot ins(%a, %words, %scale, %zero, %step, %total) outs(%y) bits = 4 epilogue {
    ^bb0(%sum: f32):
      loop.yield %sum
    }
  }
  func.return
}

func.func @loop.compressed_matmul(%a: memref<2x3x4x2xf32>, %words: memref<3x4x8xui8>, %scale: memref<3x8xf32>, %zero: memref<3x8xui8>, %y: memref<2x8xf32>) {
  loop.step kernel = "npu.matmul" route = "gemm" precision = "float32" body {
    loop.compressed_matmul ins(%a, %words, %scale, %zero) outs(%y) bits = 4 epilogue {
    ^bb0(%sum: f32):
      loop.yield %sum
    }
  }
  func.return
}

func.func @loop.constant(%y: memref<2xf32>) {
  %c = loop.constant <[1.0, 2.0] : tensor<2xf32>>
  loop.step kernel = "nn.identity" route = "copy" precision = "float32" body {
    loop.copy ins(%c) outs(%y)
  }
  func.return
}

func.func @loop.copy(%x: memref<4x8xf32>, %y: memref<4x8xf32>) {
  loop.step kernel = "nn.identity" route = "copy" precision = "float32" body {
    loop.copy ins(%x) outs(%y)
  }
  func.return
}

func.func @loop.depthwise(%patches: memref<2x3x4xf32>, %w: memref<3x4xf32>, %y: memref<2x4xf32>) {
  loop.step kernel = "npu.depthwise_conv" route = "depthwise" precision = "float32" body {
    loop.depthwise ins(%patches, %w) outs(%y) epilogue {
    ^bb0(%sum: f32):
      loop.yield %sum
    }
  }
  func.return
}

func.func @loop.for(%x: memref<4x8xf32>, %y: memref<4x8xf32>) {
  loop.step kernel = "nn.identity" route = "copy" precision = "float32" body {
    loop.for (%i) in [4] {
      %from = loop.view %x[0 + %i * 8] : memref<8xf32, strided<[1], offset: ?>>
      %to = loop.view %y[0 + %i * 8] : memref<8xf32, strided<[1], offset: ?>>
      loop.copy ins(%from) outs(%to)
    }
  }
  func.return
}

func.func @loop.if(%flag: memref<1xi1>, %x: memref<4x8xf32>, %y: memref<4x8xf32>) {
  loop.step kernel = "nn.if" route = "branch" precision = "float32" body {
    loop.if %flag body {
      loop.copy ins(%x) outs(%y)
    }
  }
  func.return
}

func.func @loop.iota(%y: memref<4xi64>) {
  %c = loop.iota count = 4 : () -> memref<4xi64>
  loop.step kernel = "nn.identity" route = "copy" precision = "float32" body {
    loop.copy ins(%c) outs(%y)
  }
  func.return
}

func.func @loop.load(%x: memref<8xf32>, %y: memref<4xf32>) {
  loop.step kernel = "npu.elementwise" route = "map" precision = "float32" body {
    %even = loop.view %x[0] : memref<4xf32, strided<[2], offset: ?>>
    loop.map ins(%even) outs(%y) body {
    ^bb0(%a: f32):
      %one = arith.constant 1 : i64
      %odd = loop.load %a, %one : (f32, i64) -> f32
      loop.yield %odd
    }
  }
  func.return
}

func.func @loop.lookup(%x: memref<8xui8>, %y: memref<8xf32>) {
  loop.step kernel = "npu.elementwise" route = "map" precision = "float32" body {
    loop.map ins(%x) outs(%y) body {
    ^bb0(%byte: i8):
      %entry = loop.lookup %byte entries = #nn.tensor<0.5 : tensor<256xf32>> : (i8) -> f32
      loop.yield %entry
    }
  }
  func.return
}

func.func @loop.map(%x: memref<4x8xf32>, %y: memref<4x8xf32>) {
  loop.step kernel = "npu.elementwise" route = "map" precision = "float32" body {
    loop.map ins(%x) outs(%y) body {
    ^bb0(%a: f32):
      %square = arith.mulf %a, %a : f32
      loop.yield %square
    }
  }
  func.return
}

func.func @loop.matmul(%a: memref<2x3xf32>, %b: memref<3x4xf32>, %bias: memref<2x4xf32>, %y: memref<2x4xf32>) {
  loop.step kernel = "npu.matmul" route = "gemm" precision = "float32" body {
    loop.matmul ins(%a, %b) outs(%y) extras(%bias) schedule = #loop.schedule<block = [2, 4]> epilogue {
    ^bb0(%sum: f32, %extra: f32):
      %biased = arith.addf %sum, %extra : f32
      loop.yield %biased
    }
  }
  func.return
}

func.func @loop.parallel(%x: memref<4x8xf32>, %y: memref<4x8xf32>) {
  loop.step kernel = "nn.identity" route = "copy" precision = "float32" body {
    loop.parallel (%i) in [4] {
      %from = loop.view %x[0 + %i * 8] : memref<8xf32, strided<[1], offset: ?>>
      %to = loop.view %y[0 + %i * 8] : memref<8xf32, strided<[1], offset: ?>>
      loop.copy ins(%from) outs(%to)
    }
  }
  func.return
}

func.func @loop.reduce(%x: memref<4x8xf32>, %y: memref<4xf32>) {
  loop.step kernel = "npu.reduce" route = "reduce" precision = "float32" body {
    loop.reduce ins(%x) outs(%y) combiner = "max" epilogue {
    ^bb0(%most: f32):
      loop.yield %most
    }
  }
  func.return
}

func.func @loop.rowwise(%x: memref<4x8xf32>, %y: memref<4x8xf32>) {
  loop.step kernel = "nn.identity" route = "copy" precision = "float32" body {
    loop.rowwise axes = 1 : () -> () body {
      %rows = loop.alloc : memref<4x8xf32>
      loop.copy ins(%x) outs(%rows)
      loop.copy ins(%rows) outs(%y)
    }
  }
  func.return
}

func.func @loop.sizes(%x: memref<?xf32, #nn.extents<["n"]>>, %y: memref<2xi64>) {
  %c = loop.sizes extents = ["n", 8] : () -> memref<2xi64>
  loop.step kernel = "nn.identity" route = "copy" precision = "float32" body {
    loop.copy ins(%c) outs(%y)
  }
  func.return
}

func.func @loop.step(%x: memref<4x8xf32>, %y: memref<4x8xf32>) {
  loop.step kernel = "nn.identity" route = "copy" precision = "float32" body {
    loop.copy ins(%x) outs(%y)
  }
  func.return
}

func.func @loop.view(%x: memref<4x8xf32>, %y: memref<8x4xf32>) {
  loop.step kernel = "nn.transpose" route = "copy" precision = "float32" body {
    %transposed = loop.view %x[0] : memref<8x4xf32, strided<[1, 8], offset: ?>>
    loop.copy ins(%transposed) outs(%y)
  }
  func.return
}

func.func @loop.clip(%y: memref<4xf32>, %x: memref<1xf32>) {
  loop.step kernel = "nn.copy" route = "copy" precision = "float32" body {
    loop.for (%i) in [6] {
      loop.clip %row = [-1 + %i * 1] in [4] {
        %out = loop.view %y[0 + %row * 1] : memref<1xf32, strided<[1], offset: ?>>
        loop.copy ins(%x) outs(%out)
      }
    }
  }
  func.return
}

func.func @loop.while(%flag: memref<1xi1>, %x: memref<1xf32>) {
  loop.step kernel = "nn.loop" route = "loop" precision = "float32" body {
    loop.while %flag body {
      loop.map ins(%x) outs(%x) body {
      ^bb0(%a: f32):
        %twice = arith.addf %a, %a : f32
        loop.yield %twice
      }
      loop.map ins(%x) outs(%flag) body {
      ^bb0(%a: f32):
        %limit = arith.constant 1.000000e+02 : f32
        %below = arith.cmpf olt, %a, %limit : f32
        loop.yield %below
      }
    }
  }
  func.return
}

func.func @loop.yield(%x: memref<4x8xf32>, %y: memref<4x8xf32>) {
  loop.step kernel = "npu.elementwise" route = "map" precision = "float32" body {
    loop.map ins(%x) outs(%y) body {
    ^bb0(%a: f32):
      %square = arith.mulf %a, %a : f32
      loop.yield %square
    }
  }
  func.return
}
